#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "nlptrain/core/file.h"
#include "nlptrain/weights/tensor_file.h"
#include "pytorch_objects.h"

namespace nlptrain::weights {

/// Reads a dict of tensors from `torch.save`, in the zip format or the one before it. The
/// constructor checks every tensor against the file, and throws an InputError if they disagree.
class PytorchReader final : public TensorFile {
 public:
  explicit PytorchReader(const fs::path& path);

  [[nodiscard]] const std::string& name() const override { return file_.name(); }
  [[nodiscard]] const std::map<std::string, TensorEntry>& tensors() const override {
    return tensors_;
  }
  void read(const std::string& tensor, void* data) const override;

 private:
  void open_zip_format();
  void open_older_format();
  /// Returns the offset of the byte after the pickle.
  std::uint64_t read_objects(std::uint64_t begin, std::uint64_t limit);
  /// Returns the storage's size in bytes, which must fit in `room`.
  std::uint64_t place_storage(const std::string& key, std::uint64_t offset, std::uint64_t room);
  [[nodiscard]] TensorEntry entry_of(const std::string& key, const PytorchTensor& tensor) const;
  [[noreturn]] void fail_on_storage(const std::string& key, std::string_view fault) const;

  InputFile file_;
  PytorchObjects objects_;
  std::map<std::string, std::uint64_t> storage_offsets_;  // From the start of the file.
  std::map<std::string, TensorEntry> tensors_;
};

}  // namespace nlptrain::weights
