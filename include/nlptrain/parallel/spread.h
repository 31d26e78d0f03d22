#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <span>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/nn/weight_files.h"

/// Moves tensors between the ranks that share them and the root, one at a time.
namespace nlptrain::parallel {

/// The elements [first, first + size) of a tensor, which one rank owns.
struct Slice {
  int rank = 0;
  std::int64_t first = 0;
  std::int64_t size = 0;
  std::int64_t held = 0;  ///< Where they are in that rank's buffer.
};

/// The slices of [begin, begin + size) of something that is cut into shards of `shard` elements.
std::vector<Slice> slices_of(std::int64_t begin, std::int64_t size, std::int64_t shard);

/// A tensor that all ranks hold whole, or that they share, or both.
struct Spread {
  std::vector<std::int64_t> shape;
  at::Tensor whole;
  std::vector<Slice> slices;  ///< Of all ranks.
  at::Tensor buffer;

  /// Of one of this rank's slices.
  [[nodiscard]] at::Tensor part(const Slice& slice) const {
    return buffer.narrow(0, slice.held, slice.size);
  }
};

Spread weights_of(const nn::Parameters& parameters, const nn::NamedTensor& tensor);

/// `destination` is a contiguous float32 CPU tensor on the root, and undefined elsewhere.
/// Collective.
void gather_to_root(const comm::Communicator& ranks, const Spread& spread,
                    const at::Tensor& destination);

/// Gives the ranks what the root has in `whole`, or if there is none, in `source`. Collective.
void scatter_from_root(const comm::Communicator& ranks, const Spread& spread,
                       const at::Tensor& source);

/// Runs `work` on the root, with a way to get any of the spreads as `ops::on_host` would give it.
/// Collective.
void with_whole_tensors(
    const comm::Communicator& ranks, const std::vector<Spread>& spreads,
    const std::function<void(const std::function<at::Tensor(std::size_t)>&)>& work);

/// Likewise, for a model's weights.
void with_whole_weights(const comm::Communicator& ranks, const nn::Parameters& parameters,
                        const std::function<void(const nn::WeightSource&)>& work);

/// Has the root fill the tensors, and gives each rank what it holds of them. `load` is called with
/// all that are held whole, and then with those of each sharded layer. Collective.
void load_weights(const comm::Communicator& ranks, const nn::Parameters& parameters,
                  std::span<const nn::NamedTensor> tensors,
                  const std::function<void(std::span<const nn::NamedTensor>)>& load);

}  // namespace nlptrain::parallel
