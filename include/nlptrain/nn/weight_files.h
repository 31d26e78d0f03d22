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
/// bare model lacks the first part of each name, as `bert.`, and reads as if it had it. An
/// adapter in the folder adds its tensors, or replaces those of the same names.
class WeightFiles {
 public:
  explicit WeightFiles(const fs::path& folder);

  /// Makes these layers of the decoder, or else of the encoder, read as its layers 0, 1 and so on.
  /// What only the first layer has, such as T5's position bias, stays where it is.
  void renumber_layers(bool of_decoder, const std::vector<std::int64_t>& kept);

  [[nodiscard]] bool contains(const std::string& name) const { return find(name) != nullptr; }
  /// The name under which tied tensors were saved, which may be any of theirs; or else the first.
  [[nodiscard]] std::string first_of(const std::vector<std::string>& names) const;
  /// A tensor that is missing is an InputError.
  [[nodiscard]] std::vector<std::int64_t> shape(const std::string& name) const;

  /// Fills `destination`. A tensor that is missing, of another shape or not finite is an
  /// InputError.
  void read(const std::string& name, const at::Tensor& destination) const;
  void read_all(std::span<const NamedTensor> tensors) const;

  /// Whether two matrices have the same values.
  [[nodiscard]] bool are_equal(const std::string& first, const std::string& second) const;
  /// The 16-bit type that all the base's matrices have, or else float32.
  [[nodiscard]] at::ScalarType matrix_type() const { return matrix_type_.value_or(at::kFloat); }
  /// Without PEFT's prefix.
  [[nodiscard]] const std::vector<std::string>& adapter_tensors() const { return adapter_tensors_; }

 private:
  struct Location {
    std::shared_ptr<const weights::TensorFile> file;
    std::string stored_name;
  };

  [[nodiscard]] const Location* find(const std::string& name) const;
  [[nodiscard]] const Location& locate(const std::string& name) const;

  fs::path folder_;
  std::map<std::string, Location> tensors_;
  std::optional<at::ScalarType> matrix_type_;
  std::vector<std::string> adapter_tensors_;
};

/// Gives all of a tensor, as `ops::on_host` does.
using WeightSource = std::function<at::Tensor(const NamedTensor&)>;

/// Writes the model's safetensors into the folder, in float32 and with any adapters merged. It
/// holds one tensor at a time.
void save_weights(const Parameters& parameters, const WeightSource& source, const fs::path& folder,
                  std::int64_t most_bytes_per_file, weights::Metadata metadata);

}  // namespace nlptrain::nn
