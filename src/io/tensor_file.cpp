#include "nlptrain/io/tensor_file.h"

#include "nlptrain/io/safetensors.h"

namespace nlptrain::io {

std::unique_ptr<TensorFile> open_tensor_file(const std::filesystem::path& path) {
  return std::make_unique<SafetensorsReader>(path);
}

}  // namespace nlptrain::io
