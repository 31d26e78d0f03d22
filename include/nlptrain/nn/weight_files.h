#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/nn/parameters.h"
#include "nlptrain/weights/safetensors.h"

namespace nlptrain::nn {

/// The tensors of a Hugging Face model folder. Old names, `gamma` and `beta`, read as the new. A
/// bare model lacks the first part of each name, as `bert.`, and reads as if it had it.
class WeightFiles {
 public:
  explicit WeightFiles(const fs::path& folder);

  [[nodiscard]] bool contains(const std::string& name) const { return find(name) != nullptr; }
  /// A tensor that is missing is an InputError.
  [[nodiscard]] std::vector<std::int64_t> shape(const std::string& name) const;

  /// Fills `destination`. A tensor that is missing, of another shape or not finite is an
  /// InputError.
  void read(const std::string& name, const at::Tensor& destination) const;
  void read_all(const Parameters& parameters) const;

 private:
  struct Location {
    std::shared_ptr<const weights::TensorFile> file;
    std::string stored_name;
  };

  [[nodiscard]] const Location* find(const std::string& name) const;
  [[nodiscard]] const Location& locate(const std::string& name) const;

  fs::path folder_;
  std::map<std::string, Location> tensors_;
};

/// Calls `load` on every tensor, and names in one InputError those that fail.
void load_each(std::span<const NamedTensor> tensors,
               const std::function<void(const NamedTensor&)>& load);

/// Writes `model.safetensors` into the folder.
void save_weights(const Parameters& parameters, const fs::path& folder, weights::Metadata metadata);

/// The metadata that `save_weights` was given.
weights::Metadata saved_metadata(const fs::path& folder);

}  // namespace nlptrain::nn
