#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nlptrain/core/pages.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/core/random.h"
#include "nlptrain/nn/layer_supply.h"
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
  std::optional<std::size_t> layer;      ///< None outside a stack.
  std::vector<std::int64_t> block_rows;  ///< Of each name, if the blocks are not equal.
};

/// A parameter, or a block of one, as files know it.
struct NamedTensor {
  std::string name;
  /// Shares the parameter's memory, which if it is sharded holds it only while its layer runs.
  at::Tensor values;
  std::optional<std::int64_t> offset;  ///< In the flat order; none if frozen.
  std::optional<std::size_t> layer;    ///< If it is a part of that `Layer`.
  float mean = 0;
  float deviation = 0;
  int group = 0;
  bool is_layer_matrix = false;  ///< Adapters aside.

  /// Weight decay spares biases and norms.
  [[nodiscard]] bool decays() const { return values.dim() > 1; }
};

/// Shards begin at multiples of this in the flat order, so a sum that is taken grain by grain does
/// not depend on the rank count.
constexpr std::int64_t kGrain = kPageFloats;

/// Of each rank's share of `size` elements. The last ones may be padded.
constexpr std::int64_t shard_size(std::int64_t size, std::int64_t ranks) {
  return divide_rounding_up(size, ranks * kGrain) * kGrain;
}

/// How a rank holds the parameters.
struct Placement {
  int ranks = 1;
  /// Of the layers' matrices it holds only its shards. All else is small, or used all the time.
  bool shards_layers = false;
  /// Even unsharded, those matrices come last in the flat order, so that both ways round alike.
  bool is_reproducible = false;
  bool is_dry = false;  ///< Sharded, with no memory for the shards, for a model that will not run.
};

/// The parameters of one layer of a stack that lie together: its matrices, and unless those come
/// last, all that it trains.
struct Layer {
  std::int64_t begin = 0;  ///< In the flat order, if trained.
  std::int64_t size = 0;
  bool is_trained = false;

  // If it is sharded:
  at::Tensor shard;            ///< This rank's; if trained, a part of `Parameters::values`.
  at::Tensor shard_gradients;  ///< Likewise.
  at::Tensor whole;            ///< Where it is gathered. Layers take turns in that memory.
  at::Tensor whole_gradients;  ///< Likewise.
};

/// How many parameters there are, by where they can be kept.
struct Census {
  std::int64_t trained = 0;
  std::int64_t trained_in_layers = 0;  ///< Those of them that can be sharded.
  std::int64_t frozen_bytes = 0;
  std::int64_t frozen_bytes_in_layers = 0;
  std::int64_t largest_layer = 0;
  std::int64_t largest_trained_layer = 0;
};

/// All of a model's parameters. The trained ones are views of one flat buffer, and their gradients
/// of another, so that communication and the optimizer each make one pass. With sharded layers, the
/// buffers have the parameters that are held whole, and then this rank's shard of each layer.
class Parameters {
 public:
  /// On the process's device.
  Parameters();
  // Layers point back here.
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;
  ~Parameters() = default;

  /// How many layers are gathered at once. Only a GPU fetches the next while it works on one.
  static constexpr int layer_slots(bool on_gpu) { return on_gpu ? 2 : 1; }

  /// Before anything is declared.
  void add_adapters(Lora lora) { lora_ = std::move(lora); }
  /// Null without adapters.
  [[nodiscard]] Lora* lora() { return lora_ ? &*lora_ : nullptr; }
  [[nodiscard]] const Lora* lora() const { return lora_ ? &*lora_ : nullptr; }
  /// For a part of the pretrained model, which adapters leave frozen.
  [[nodiscard]] Role base_role() const {
    return lora_ ? Role{.frozen = true, .frozen_type = lora_->base_type} : Role();
  }

  /// The number of the layer of that name, in the order in which layers are first asked for.
  std::size_t declare_layer(const std::string& name);

  /// Returns the parameter, which is empty until `allocate`.
  at::Tensor declare(ParameterSpec spec);

  /// A parameter that is rows [first, first + count) of one already declared. It shares that one's
  /// values and gradients, and is not stored apart.
  at::Tensor declare_rows(const at::Tensor& parameter, std::int64_t first, std::int64_t count);
  /// Likewise, the transpose of a matrix.
  at::Tensor declare_transpose(const at::Tensor& parameter);
  /// Likewise, a matrix as a vector.
  at::Tensor declare_flattened(const at::Tensor& parameter);

  /// Gives every parameter its memory, zeroed.
  void allocate(const Placement& placement = {});
  void allocate_gradients();

  [[nodiscard]] const std::vector<NamedTensor>& tensors() const { return tensors_; }
  /// Those that a checkpoint holds: all but the frozen base of a model with adapters.
  [[nodiscard]] std::vector<NamedTensor> saved_tensors() const;
  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  /// The tensor's layer, if it is sharded, or else null.
  [[nodiscard]] const Layer* sharded_layer(const NamedTensor& tensor) const {
    return placement_.shards_layers && tensor.layer ? &layers_[*tensor.layer] : nullptr;
  }

  // Of all that were declared so far, allocated or not.
  [[nodiscard]] std::size_t tensor_count() const;
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] Census census() const;

  [[nodiscard]] at::Device device() const { return device_; }
  [[nodiscard]] const at::Tensor& values() const { return values_; }
  [[nodiscard]] const at::Tensor& gradients() const { return gradients_; }
  /// The parts of those two that every rank holds whole. They divide evenly into shards.
  [[nodiscard]] at::Tensor whole_values() const {
    return values_.narrow(0, 0, padded_whole_size());
  }
  [[nodiscard]] at::Tensor whole_gradients() const {
    return gradients_.narrow(0, 0, padded_whole_size());
  }
  /// Where those end in the flat order, and where all does. Neither depends on the rank count.
  [[nodiscard]] std::int64_t whole_size() const { return whole_size_; }
  [[nodiscard]] std::int64_t flat_size() const { return flat_size_; }
  void zero_gradients();

  /// What stacks ask for their layers; null if the weights are simply there.
  [[nodiscard]] LayerSupply* supply() const { return supply_; }
  void set_supply(LayerSupply* supply) { supply_ = supply; }

 private:
  struct Entry {
    ParameterSpec spec;
    at::Tensor parameter;
    std::int64_t offset = 0;           // In the flat order, or if frozen and sharded, in its layer.
    std::optional<std::size_t> layer;  // As in a `NamedTensor`.
  };

  struct Part {
    at::Tensor part;
    at::Tensor whole;
    std::function<at::Tensor(const at::Tensor&)> view;
  };

  [[nodiscard]] std::int64_t padded_whole_size() const {
    return shard_size(whole_size_, placement_.ranks) * placement_.ranks;
  }
  void lay_out();
  void lay_out_layers(std::int64_t& end);
  void allocate_layers();
  void allocate_layer_gradients();
  [[nodiscard]] at::Tensor memory_of(const Entry& entry, const at::Tensor& flat,
                                     at::Tensor Layer::* gathered) const;
  void name_blocks(const Entry& entry, const at::Tensor& whole);
  at::Tensor declare_view(const at::Tensor& parameter, decltype(Part::view) view);

  [[nodiscard]] at::Tensor placeholder(bool is_trained) const;

  at::Device device_;
  std::optional<Lora> lora_;
  std::vector<Entry> entries_;
  std::vector<Part> parts_;
  std::vector<NamedTensor> tensors_;
  std::vector<std::string> layer_names_;
  std::vector<Layer> layers_;
  Placement placement_;
  std::int64_t whole_size_ = 0;
  std::int64_t flat_size_ = 0;
  LayerSupply* supply_ = nullptr;
  at::Tensor values_;
  at::Tensor gradients_;
};

/// Draws the tensor's initial values, which depend on `key` and its name alone.
void initialise(const NamedTensor& tensor, RandomKey key);

}  // namespace nlptrain::nn
