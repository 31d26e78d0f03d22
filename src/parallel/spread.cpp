#include "nlptrain/parallel/spread.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/ops/collectives.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::parallel {
namespace {

at::Tensor part_of_whole(const at::Tensor& whole, const Slice& slice) {
  return whole.view(-1).narrow(0, slice.first, slice.size);
}

void transfer(const comm::Communicator& ranks, const at::Tensor& part, int source,
              int destination) {
  const auto move = [&](std::span<float> values) {
    ranks.transfer(std::as_writable_bytes(values), source, destination);
  };
  ranks.rank() == source ? move(ops::floats_of(ops::on_host(part))) : ops::edit_on_host(part, move);
}

}  // namespace

std::vector<Slice> slices_of(std::int64_t begin, std::int64_t size, std::int64_t shard) {
  std::vector<Slice> slices;
  for (std::int64_t first = 0; first < size; first += slices.back().size) {
    const std::int64_t held = (begin + first) % shard;
    slices.push_back({static_cast<int>((begin + first) / shard), first,
                      std::min(shard - held, size - first), held});
  }
  return slices;
}

Spread weights_of(const nn::Parameters& parameters, const nn::NamedTensor& tensor) {
  const nn::Layer* layer = parameters.sharded_layer(tensor);
  if (layer == nullptr) return {tensor.values.sizes().vec(), tensor.values};
  // A layer is gathered at the start of its slot.
  return {.shape = tensor.values.sizes().vec(),
          .slices = slices_of(tensor.values.storage_offset(), tensor.values.numel(),
                              layer->shard.numel()),
          .buffer = layer->shard};
}

void gather_to_root(const comm::Communicator& ranks, const Spread& spread,
                    const at::Tensor& destination) {
  if (spread.whole.defined()) {
    if (ranks.is_root()) destination.copy_(spread.whole);
    return;
  }
  for (const Slice& slice : spread.slices) {
    if (!ranks.is_root()) {
      if (slice.rank == ranks.rank()) transfer(ranks, spread.part(slice), slice.rank, 0);
    } else if (slice.rank == 0) {
      part_of_whole(destination, slice).copy_(spread.part(slice));
    } else {
      transfer(ranks, part_of_whole(destination, slice), slice.rank, 0);
    }
  }
}

void scatter_from_root(const comm::Communicator& ranks, const Spread& spread,
                       const at::Tensor& source) {
  if (spread.whole.defined()) {
    ops::broadcast(ranks, spread.whole);
    return;
  }
  for (const Slice& slice : spread.slices) {
    if (!ranks.is_root()) {
      if (slice.rank == ranks.rank()) transfer(ranks, spread.part(slice), 0, slice.rank);
    } else if (slice.rank == 0) {
      spread.part(slice).copy_(part_of_whole(source, slice));
    } else {
      transfer(ranks, part_of_whole(source, slice), 0, slice.rank);
    }
  }
}

void with_whole_tensors(
    const comm::Communicator& ranks, const std::vector<Spread>& spreads,
    const std::function<void(const std::function<at::Tensor(std::size_t)>&)>& work) {
  at::Tensor destination;
  comm::led_by_root(
      ranks,
      [&](const comm::Summons& summon) {
        work([&](std::size_t index) {
          const Spread& spread = spreads.at(index);
          if (spread.whole.defined()) return ops::on_host(spread.whole);
          destination = at::empty(spread.shape, at::kFloat);
          summon(static_cast<std::int64_t>(index));
          return std::exchange(destination, {});
        });
      },
      [&](std::int64_t index) { gather_to_root(ranks, spreads.at(index), destination); });
}

void with_whole_weights(const comm::Communicator& ranks, const nn::Parameters& parameters,
                        const std::function<void(const nn::WeightSource&)>& work) {
  std::vector<Spread> spreads;
  std::map<std::string, std::size_t> indices;
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    indices[tensor.name] = spreads.size();
    spreads.push_back(weights_of(parameters, tensor));
  }
  with_whole_tensors(ranks, spreads, [&](const auto& whole) {
    work([&](const nn::NamedTensor& tensor) { return whole(indices.at(tensor.name)); });
  });
}

void load_weights(const comm::Communicator& ranks, const nn::Parameters& parameters,
                  std::span<const nn::NamedTensor> tensors,
                  const std::function<void(std::span<const nn::NamedTensor>)>& load) {
  std::map<std::optional<std::size_t>, std::vector<nn::NamedTensor>> groups;
  for (const nn::NamedTensor& tensor : tensors)
    groups[parameters.placement().shards_layers ? tensor.layer : std::nullopt].push_back(tensor);
  for (const std::vector<nn::NamedTensor>& group : std::views::values(groups)) {
    std::vector<nn::NamedTensor> loaded = group;
    comm::on_root(ranks, [&] {
      for (nn::NamedTensor& tensor : loaded) {
        if (parameters.sharded_layer(tensor) != nullptr)
          tensor.values = at::empty(tensor.values.sizes(), at::kFloat);
      }
      load(loaded);
    });
    if (parameters.placement().is_dry) continue;
    for (std::size_t i = 0; i < group.size(); ++i)
      scatter_from_root(ranks, weights_of(parameters, group[i]), loaded[i].values);
  }
}

}  // namespace nlptrain::parallel
