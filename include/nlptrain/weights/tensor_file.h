#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/core/file.h"

namespace nlptrain::weights {

struct TensorEntry {
  std::string dtype;  ///< As safetensors spells it, such as "F32".
  std::vector<std::int64_t> shape;
  std::uint64_t bytes = 0;
};

/// A file of named tensors, read one at a time. Damage is an InputError. Not thread-safe.
class TensorFile {
 public:
  explicit TensorFile(const fs::path& path) : file_(path) {}
  virtual ~TensorFile() = default;

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] const std::map<std::string, TensorEntry>& tensors() const { return tensors_; }
  /// Writes one of `tensors()` in row-major order. `data` must have room for its `bytes`.
  virtual void read(const std::string& tensor, void* data) const = 0;

 protected:
  InputFile file_;
  std::map<std::string, TensorEntry> tensors_;
};

/// Opens a dict of tensors from `torch.save`, in the zip format or the one before it, and checks
/// every tensor against the file.
std::unique_ptr<TensorFile> open_pytorch_file(const fs::path& path);
/// Opens a `.safetensors` file as that, and a `.bin` file as one from `torch.save`.
std::unique_ptr<TensorFile> open_tensor_file(const std::filesystem::path& path);

}  // namespace nlptrain::weights
