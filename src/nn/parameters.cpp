#include "nlptrain/nn/parameters.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include <cmath>
#include <numbers>

#include "nlptrain/core/pages.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::nn {
namespace {

std::int64_t size_of(const ParameterSpec& spec) {
  return c10::multiply_integers(spec.shape);
}

// Adapters are small, and a bias is added by the next layer's norm.
std::optional<std::size_t> layer_of_matrix(const ParameterSpec& spec) {
  return spec.shape.size() > 1 && !is_adapter_tensor(spec.names.front()) ? spec.layer
                                                                         : std::nullopt;
}

// Returns where the parameter begins in a buffer that ends at `end`, and moves that on.
std::int64_t append(const ParameterSpec& spec, std::int64_t& end) {
  constexpr std::int64_t kCacheLine = 16;
  const std::int64_t size = size_of(spec);
  // A large tensor starts on a page, from where a checkpoint can write it without a copy.
  const std::int64_t begin = size >= 64 * kPageFloats ? round_up_to_pages(end) : end;
  end = begin + divide_rounding_up(size, kCacheLine) * kCacheLine;
  return begin;
}

at::ScalarType type_of(const ParameterSpec& spec) {
  return spec.role.frozen && spec.shape.size() > 1 ? spec.role.frozen_type : at::kFloat;
}

void draw_normal(const NamedTensor& tensor, RandomKey tensor_key, std::span<float> values) {
  constexpr std::int64_t kBlock = 1 << 16;
  parallel_blocks(std::ssize(values), kBlock, [&](std::int64_t begin, std::int64_t end) {
    // Box and Muller: two uniform numbers give two normal ones.
    for (std::int64_t i = begin; i < end; i += 2) {
      const RandomKey pair = tensor_key.with(i);
      const float radius =
          tensor.deviation *
          std::sqrt(-2 * std::log((static_cast<float>(pair.low()) + 1) * 0x1p-32F));
      const float angle = static_cast<float>(pair.high()) * 0x1p-31F * std::numbers::pi_v<float>;
      values[i] = tensor.mean + radius * std::cos(angle);
      if (i + 1 < end) values[i + 1] = tensor.mean + radius * std::sin(angle);
    }
  });
}

}  // namespace

Parameters::Parameters() : device_(ops::current_device()) {}

std::size_t Parameters::declare_layer(const std::string& name) {
  if (layer_names_.empty() || layer_names_.back() != name) layer_names_.push_back(name);
  return layer_names_.size() - 1;
}

at::Tensor Parameters::placeholder(bool is_trained) const {
  return at::empty({0}, at::TensorOptions(at::kFloat).device(device_)).requires_grad_(is_trained);
}

at::Tensor Parameters::declare(ParameterSpec spec) {
  const at::Tensor parameter = placeholder(!spec.role.frozen);
  entries_.push_back({std::move(spec), parameter});
  return parameter;
}

at::Tensor Parameters::declare_view(const at::Tensor& parameter, decltype(Part::view) view) {
  parts_.push_back({placeholder(parameter.requires_grad()), parameter, std::move(view)});
  return parts_.back().part;
}

at::Tensor Parameters::declare_rows(const at::Tensor& parameter, std::int64_t first,
                                    std::int64_t count) {
  return declare_view(parameter,
                      [=](const at::Tensor& whole) { return whole.narrow(0, first, count); });
}

at::Tensor Parameters::declare_transpose(const at::Tensor& parameter) {
  return declare_view(parameter, [](const at::Tensor& whole) { return whole.t(); });
}

at::Tensor Parameters::declare_flattened(const at::Tensor& parameter) {
  return declare_view(parameter, [](const at::Tensor& whole) { return whole.flatten(); });
}

void Parameters::lay_out() {
  const bool layers_come_last = placement_.shards_layers || placement_.is_reproducible;
  layers_.resize(layer_names_.size());
  std::int64_t end = 0;
  for (Entry& entry : entries_) {
    entry.layer = layers_come_last ? layer_of_matrix(entry.spec) : entry.spec.layer;
    if (entry.spec.role.frozen || (layers_come_last && entry.layer)) continue;
    entry.offset = append(entry.spec, end);
    if (!entry.layer) continue;
    Layer& layer = layers_[*entry.layer];
    if (!std::exchange(layer.is_trained, true)) layer.begin = entry.offset;
    layer.size = end - layer.begin;
  }
  end = whole_size_ = round_up_to_pages(end);
  if (layers_come_last) lay_out_layers(end);
  flat_size_ = end;
  if (!placement_.shards_layers) whole_size_ = end;
}

void Parameters::lay_out_layers(std::int64_t& end) {
  for (Entry& entry : entries_) {
    if (!entry.layer) continue;
    Layer& layer = layers_[*entry.layer];
    entry.offset = append(entry.spec, layer.size);
    layer.is_trained = !entry.spec.role.frozen;
  }
  for (Layer& layer : layers_) {
    layer.size = round_up_to_pages(layer.size);
    if (layer.is_trained) layer.begin = std::exchange(end, end + layer.size);
  }
  for (Entry& entry : entries_) entry.offset += entry.layer ? layers_[*entry.layer].begin : 0;
}

void Parameters::allocate_layers() {
  const bool on_gpu = !device_.is_cpu();
  const auto padded = [&](const Layer& layer) {
    return shard_size(layer.size, placement_.ranks) * placement_.ranks;
  };
  std::vector<at::ScalarType> held_types(layers_.size(), at::kFloat);
  for (const Entry& entry : entries_) {
    if (entry.layer) held_types[*entry.layer] = type_of(entry.spec);
  }
  // A GPU gathers what its matmuls take, which halves the traffic.
  const bool rounds = on_gpu && ops::gpu::activation_type() != at::kFloat;
  std::int64_t slot_size = 0;
  for (const Layer& layer : layers_)
    slot_size = std::max(slot_size, padded(layer) / (rounds ? 2 : 1));
  std::vector<at::Tensor> slots(layer_slots(on_gpu));
  for (at::Tensor& slot : slots) slot = ops::large_zeros(slot_size, device_);

  std::int64_t held = padded_whole_size();
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    Layer& layer = layers_[i];
    layer.whole = slots[i % slots.size()]
                      .view(rounds ? ops::gpu::activation_type() : held_types[i])
                      .narrow(0, 0, padded(layer));
    if (placement_.is_dry) continue;
    const std::int64_t size = shard_size(layer.size, placement_.ranks);
    layer.shard = layer.is_trained ? values_.narrow(0, std::exchange(held, held + size), size)
                                   : values_.new_zeros({size}, held_types[i]);
  }
}

at::Tensor Parameters::memory_of(const Entry& entry, const at::Tensor& flat,
                                 at::Tensor Layer::* gathered) const {
  const ParameterSpec& spec = entry.spec;
  const Layer* layer = placement_.shards_layers && entry.layer ? &layers_[*entry.layer] : nullptr;
  if (layer == nullptr && spec.role.frozen) return flat.new_zeros(spec.shape, type_of(spec));
  const at::Tensor part =
      layer != nullptr ? (layer->*gathered).narrow(0, entry.offset - layer->begin, size_of(spec))
                       : flat.narrow(0, entry.offset, size_of(spec));
  return part.view(spec.shape).variable_data();
}

void Parameters::name_blocks(const Entry& entry, const at::Tensor& whole) {
  const ParameterSpec& spec = entry.spec;
  const std::vector<at::Tensor> blocks = spec.block_rows.empty()
                                             ? whole.chunk(std::ssize(spec.names))
                                             : whole.split_with_sizes(spec.block_rows);
  for (std::int64_t i = 0; i < std::ssize(blocks); ++i) {
    const std::int64_t offset = entry.offset + blocks[i].storage_offset() - whole.storage_offset();
    tensors_.push_back({.name = spec.names[i],
                        .values = blocks[i],
                        .offset = spec.role.frozen ? std::nullopt : std::optional(offset),
                        .layer = entry.layer,
                        .mean = spec.mean,
                        .deviation = spec.deviation * (i == 0 ? spec.first_scale : 1),
                        .group = spec.role.group,
                        .is_layer_matrix = layer_of_matrix(spec).has_value()});
  }
}

void Parameters::allocate(const Placement& placement) {
  placement_ = placement;
  lay_out();
  std::int64_t size = padded_whole_size();
  for (const Layer& layer : layers_) {
    if (placement.shards_layers && !placement.is_dry && layer.is_trained)
      size += shard_size(layer.size, placement.ranks);
  }
  values_ = ops::large_zeros(size, device_);
  // Written to at once, so that the threads fault in the pages side by side.
  if (!placement.is_dry) values_.zero_();
  if (placement.shards_layers) allocate_layers();
  for (const Entry& entry : entries_) {
    const at::Tensor whole = memory_of(entry, values_, &Layer::whole);
    entry.parameter.set_data(whole);
    name_blocks(entry, whole);
  }
  for (const auto& [part, whole, view] : parts_) part.set_data(view(whole.variable_data()));
}

void Parameters::allocate_layer_gradients() {
  std::int64_t slot_size = 0;
  for (const Layer& layer : layers_)
    slot_size = std::max(slot_size, layer.is_trained ? layer.whole.numel() : 0);
  std::vector<at::Tensor> slots(layer_slots(!device_.is_cpu()));
  for (at::Tensor& slot : slots) slot = ops::large_zeros(slot_size, device_);
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    Layer& layer = layers_[i];
    if (!layer.is_trained) continue;
    layer.whole_gradients = slots[i % slots.size()].narrow(0, 0, layer.whole.numel());
    layer.shard_gradients = gradients_.narrow(0, layer.shard.storage_offset(), layer.shard.numel());
  }
}

void Parameters::allocate_gradients() {
  gradients_ = ops::large_zeros(values_.numel(), device_);
  if (placement_.shards_layers) allocate_layer_gradients();
  for (const Entry& entry : entries_) {
    if (!entry.spec.role.frozen)
      entry.parameter.mutable_grad() = memory_of(entry, gradients_, &Layer::whole_gradients);
  }
  for (const auto& [part, whole, view] : parts_) {
    if (part.requires_grad()) part.mutable_grad() = view(whole.grad());
  }
}

std::vector<NamedTensor> Parameters::saved_tensors() const {
  std::vector<NamedTensor> saved = tensors_;
  if (lora_) std::erase_if(saved, [](const NamedTensor& tensor) { return !tensor.offset; });
  return saved;
}

std::int64_t Parameters::count() const {
  std::int64_t total = 0;
  for (const Entry& entry : entries_) total += size_of(entry.spec);
  return total;
}

std::size_t Parameters::tensor_count() const {
  std::size_t total = 0;
  for (const Entry& entry : entries_) total += entry.spec.names.size();
  return total;
}

Census Parameters::census() const {
  Census census;
  std::vector<std::int64_t> by_layer(layer_names_.size());
  for (const Entry& entry : entries_) {
    const ParameterSpec& spec = entry.spec;
    const std::int64_t size = size_of(spec);
    const std::int64_t bytes = size * static_cast<std::int64_t>(at::elementSize(type_of(spec)));
    spec.role.frozen ? census.frozen_bytes += bytes : census.trained += size;
    const std::optional<std::size_t> layer = layer_of_matrix(spec);
    if (!layer) continue;
    spec.role.frozen ? census.frozen_bytes_in_layers += bytes : census.trained_in_layers += size;
    census.largest_layer = std::max(census.largest_layer, by_layer[*layer] += size);
    if (!spec.role.frozen)
      census.largest_trained_layer = std::max(census.largest_trained_layer, by_layer[*layer]);
  }
  return census;
}

void Parameters::zero_gradients() {
  gradients_.zero_();
}

void initialise(const NamedTensor& tensor, RandomKey key) {
  if (tensor.deviation == 0) {
    tensor.values.fill_(tensor.mean);
    return;
  }
  ops::edit_on_host(tensor.values, std::bind_front(draw_normal, tensor, key.with(tensor.name)));
}

}  // namespace nlptrain::nn
