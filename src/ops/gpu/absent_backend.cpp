#include "nlptrain/ops/gpu_backend.h"

namespace nlptrain::ops {

std::unique_ptr<GpuBackend> make_built_in_backend() {
  return nullptr;
}

}  // namespace nlptrain::ops
