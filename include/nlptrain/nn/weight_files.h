#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "nlptrain/io/safetensors.h"
#include "nlptrain/nn/parameters.h"

namespace nlptrain::nn {

/// The tensors of a Hugging Face model folder. Old names, `gamma` and `beta`, read as the new.
class WeightFiles {
 public:
  explicit WeightFiles(const fs::path& folder);

  [[nodiscard]] bool contains(const std::string& name) const { return tensors_.contains(name); }

  /// Fills `destination`. A tensor that is missing, of another shape or not finite is an
  /// InputError.
  void read(const std::string& name, const at::Tensor& destination) const;
  void read_all(const Parameters& parameters) const;

 private:
  struct Location {
    std::size_t file = 0;
    io::TensorEntry entry;
  };

  fs::path folder_;
  std::vector<io::SafetensorsReader> files_;
  std::map<std::string, Location> tensors_;
};

/// Writes `model.safetensors` into the folder.
void save_weights(const Parameters& parameters, const fs::path& folder, io::Metadata metadata);

/// The metadata that `save_weights` was given.
io::Metadata saved_metadata(const fs::path& folder);

}  // namespace nlptrain::nn
