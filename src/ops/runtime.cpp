#include "nlptrain/ops/runtime.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <malloc.h>
#include <torch/csrc/api/include/torch/version.h>

#include <limits>

#include "nlptrain/core/log.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/ops/device.h"
#include "tensor_memory.h"

namespace nlptrain::ops {

void start_runtime(int threads, Precision precision) {
  pool_large_tensors();
  // glibc would hand the matrix library's buffers back to the kernel, to be faulted in again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  // Adam's moments for rare tokens decay into denormals, which are many times slower. This comes
  // before the first parallel region, because threads inherit the setting when they start.
  at::Context::setFlushDenormal(true);
  at::set_num_threads(threads);
  set_thread_count(threads);
  set_product_method({precision, fastest_product_library()});
  if (precision == Precision::kBfloat16 && !current_gpu() && !kernels::has_bfloat16())
    log::warn("precision: this processor has no bf16 instructions, so bf16 is slower than fp32");
}

std::string libtorch_version() {
  return TORCH_VERSION;
}

}  // namespace nlptrain::ops
