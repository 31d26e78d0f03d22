#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "nlptrain/core/file.h"
#include "nlptrain/weights/tensor_file.h"

namespace nlptrain::weights {

using Metadata = std::map<std::string, std::string>;

/// Reads a safetensors file a tensor at a time. The constructor checks the whole header against
/// the file's size, and throws an InputError if they disagree.
class SafetensorsReader final : public TensorFile {
 public:
  explicit SafetensorsReader(const fs::path& path);

  void read(const std::string& tensor, void* data) const override;
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }

 private:
  std::map<std::string, std::uint64_t> offsets_;  // From the start of the file.
  Metadata metadata_;
};

struct FloatTensor {
  std::string name;
  std::vector<std::int64_t> shape;
  std::span<const float> values;
  /// Or else this gives them when they are written, so that a large model need not be in memory.
  std::function<std::span<const float>()> load;
};

void write_safetensors(const fs::path& path, const std::vector<FloatTensor>& tensors,
                       const Metadata& metadata);

}  // namespace nlptrain::weights
