#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/random.h"
#include "nlptrain/nn/lora.h"

namespace nlptrain::nn {

/// How a parameter is trained.
struct Role {
  int group = 0;  ///< Which learning-rate schedule it follows.
  bool frozen = false;
  /// Of frozen matrices. Vectors are few, and stay float32 as trained parameters do.
  at::ScalarType frozen_type = at::kFloat;

  bool operator==(const Role&) const = default;
};

struct ParameterSpec {
  /// Its name in files. Several names cut it into as many equal blocks of rows, as when queries,
  /// keys and values are one matrix here and three in a Hugging Face model.
  std::vector<std::string> names;
  std::vector<std::int64_t> shape;
  float mean = 0;  ///< Of the initial values, which are normal.
  float deviation = 0;
  Role role;
  float first_scale = 1;                 ///< Multiplies the deviation of the first block.
  std::string unit;                      ///< Its layer, or nothing outside a stack.
  std::vector<std::int64_t> block_rows;  ///< Of each name, if the blocks are not equal.
};

/// A parameter, or a block of one, as files know it.
struct NamedTensor {
  std::string name;
  at::Tensor values;                   ///< Shares the parameter's memory.
  std::optional<std::int64_t> offset;  ///< In the flat buffers; none if frozen.
  float mean = 0;
  float deviation = 0;
  int group = 0;

  /// Weight decay spares biases and norms.
  [[nodiscard]] bool decays() const { return values.dim() > 1; }
};

/// Parameters that are stored, and so can be sent or released, as one: those of a layer, or those
/// before or after a stack.
struct Unit {
  std::string name;
  Role role;
  at::Tensor values;  ///< If trained, a stretch of the flat buffer. If frozen, its matrices.
};

/// All of a model's parameters. The trained ones are views of one flat buffer, and their gradients
/// of another, so that communication and the optimizer each make one pass.
class Parameters {
 public:
  /// On the process's device.
  Parameters();

  /// `size` rounded up, so that it divides into `shards` that each start on a cache line.
  static std::int64_t aligned_size(std::int64_t size, int shards = 1);

  /// Before anything is declared.
  void add_adapters(Lora lora) { lora_ = std::move(lora); }
  /// Null without adapters.
  [[nodiscard]] Lora* lora() { return lora_ ? &*lora_ : nullptr; }
  [[nodiscard]] const Lora* lora() const { return lora_ ? &*lora_ : nullptr; }
  /// For a part of the pretrained model, which adapters leave frozen.
  [[nodiscard]] Role base_role() const {
    return lora_ ? Role{.frozen = true, .frozen_type = lora_->base_type} : Role();
  }

  /// Returns the parameter, which is empty until `allocate`.
  at::Tensor declare(ParameterSpec spec);

  /// A parameter that is rows [first, first + count) of one already declared. It shares that one's
  /// values and gradients, and is not stored apart.
  at::Tensor declare_rows(const at::Tensor& parameter, std::int64_t first, std::int64_t count);
  /// Likewise, the transpose of a matrix.
  at::Tensor declare_transpose(const at::Tensor& parameter);
  /// Likewise, a matrix as a vector.
  at::Tensor declare_flattened(const at::Tensor& parameter);

  /// Gives every parameter its memory, zeroed. The flat buffers divide evenly into `shards`.
  void allocate(int shards = 1);
  void allocate_gradients();

  [[nodiscard]] const std::vector<NamedTensor>& tensors() const { return tensors_; }
  /// Those that a checkpoint holds: all but the frozen base of a model with adapters.
  [[nodiscard]] std::vector<NamedTensor> saved_tensors() const;
  [[nodiscard]] const std::vector<Unit>& units() const { return units_; }

  // Of all that were declared so far, allocated or not.
  [[nodiscard]] std::size_t tensor_count() const;
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] std::int64_t bytes() const;

  [[nodiscard]] at::Device device() const { return device_; }
  [[nodiscard]] const at::Tensor& values() const { return values_; }
  [[nodiscard]] const at::Tensor& gradients() const { return gradients_; }
  void zero_gradients();

 private:
  struct Entry {
    ParameterSpec spec;
    at::Tensor parameter;
    std::int64_t offset = 0;
  };

  struct Part {
    at::Tensor part;
    at::Tensor whole;
    std::function<at::Tensor(const at::Tensor&)> view;
  };

  void allocate_unit(std::span<Entry> entries);
  at::Tensor declare_view(const at::Tensor& parameter, decltype(Part::view) view);

  [[nodiscard]] at::Tensor placeholder(bool is_trained) const;

  at::Device device_;
  std::optional<Lora> lora_;
  std::vector<Entry> entries_;
  std::vector<Part> parts_;
  std::vector<NamedTensor> tensors_;
  std::vector<Unit> units_;
  at::Tensor values_;
  at::Tensor gradients_;
};

/// Gives all ranks the root's weights.
void broadcast_weights(const comm::Communicator& ranks, std::span<const NamedTensor> tensors);

/// Draws the tensor's initial values, which depend on `key` and its name alone.
void initialise(const NamedTensor& tensor, RandomKey key);

}  // namespace nlptrain::nn
