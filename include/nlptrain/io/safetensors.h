#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "nlptrain/core/file.h"

namespace nlptrain::io {

using Metadata = std::map<std::string, std::string>;

struct TensorEntry {
  std::string dtype;  ///< As the format spells it, such as "F32".
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;  ///< From the start of the file.
  std::uint64_t bytes = 0;
};

/// Reads a safetensors file a tensor at a time. The constructor checks the whole header against
/// the file's size, and throws an InputError if they disagree.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(const fs::path& path);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] const std::map<std::string, TensorEntry>& tensors() const { return tensors_; }
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  /// `data` must have room for `entry.bytes`.
  void read(const TensorEntry& entry, void* data) const;

 private:
  InputFile file_;
  std::map<std::string, TensorEntry> tensors_;
  Metadata metadata_;
};

struct FloatTensor {
  std::string name;
  std::vector<std::int64_t> shape;
  std::span<const float> values;
};

void write_safetensors(const fs::path& path, const std::vector<FloatTensor>& tensors,
                       const Metadata& metadata);

}  // namespace nlptrain::io
