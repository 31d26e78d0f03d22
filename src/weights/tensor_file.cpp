#include "nlptrain/weights/tensor_file.h"

#include "nlptrain/weights/safetensors.h"

namespace nlptrain::weights {

std::unique_ptr<TensorFile> open_tensor_file(const std::filesystem::path& path) {
  if (path.extension() == ".bin") return open_pytorch_file(path);
  return std::make_unique<SafetensorsReader>(path);
}

}  // namespace nlptrain::weights
