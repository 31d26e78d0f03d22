#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace nlptrain::weights {

struct TensorEntry {
  std::string dtype;  ///< As safetensors spells it, such as "F32".
  std::vector<std::int64_t> shape;
  std::uint64_t bytes = 0;
};

/// A file of named tensors, read one at a time. Damage is an InputError. Not thread-safe.
class TensorFile {
 public:
  TensorFile() = default;
  TensorFile(const TensorFile&) = delete;
  TensorFile& operator=(const TensorFile&) = delete;
  virtual ~TensorFile() = default;

  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual const std::map<std::string, TensorEntry>& tensors() const = 0;
  /// Writes one of `tensors()` in row-major order. `data` must have room for its `bytes`.
  virtual void read(const std::string& tensor, void* data) const = 0;
};

/// Opens a `.safetensors` file as that, and a `.bin` file as one from `torch.save`.
std::unique_ptr<TensorFile> open_tensor_file(const std::filesystem::path& path);

}  // namespace nlptrain::weights
