#include "nlptrain/nn/parameters.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include <cmath>
#include <numbers>

#include "nlptrain/core/pages.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/collectives.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::nn {
namespace {

at::Tensor view_of(const at::Tensor& buffer, std::int64_t offset, const ParameterSpec& spec) {
  return buffer.narrow(0, offset, c10::multiply_integers(spec.shape))
      .view(spec.shape)
      .variable_data();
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

std::int64_t Parameters::aligned_size(std::int64_t size, int shards) {
  constexpr std::int64_t kLine = 16;
  return divide_rounding_up(size, shards * kLine) * shards * kLine;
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

void Parameters::allocate(int shards) {
  // A layer's frozen weights are one unit, and its adapters another.
  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto end = std::find_if(first, entries_.end(), [&](const Entry& entry) {
      return entry.spec.unit != first->spec.unit;
    });
    if (!first->spec.unit.empty())
      std::stable_partition(first, end, [](const Entry& entry) { return entry.spec.role.frozen; });
    first = end;
  }
  std::int64_t size = 0;
  for (Entry& entry : entries_) {
    if (entry.spec.role.frozen) continue;
    const std::int64_t count = c10::multiply_integers(entry.spec.shape);
    // A large tensor starts on a page, from where a checkpoint can write it without a copy.
    entry.offset = count >= 64 * kPageFloats ? round_up_to_pages(size) : size;
    size = entry.offset + aligned_size(count);
  }
  // Written to at once, so that the threads fault in the pages side by side.
  values_ = ops::large_zeros(aligned_size(size, shards), device_).zero_();

  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto end = std::find_if(first, entries_.end(), [&](const Entry& entry) {
      return entry.spec.unit != first->spec.unit || entry.spec.role != first->spec.role;
    });
    allocate_unit({first, end});
    first = end;
  }
  for (const auto& [part, whole, view] : parts_) part.set_data(view(whole.variable_data()));
}

void Parameters::allocate_unit(std::span<Entry> entries) {
  const Role& role = entries.front().spec.role;
  std::int64_t end = 0;
  for (Entry& entry : entries) {
    if (role.frozen && entry.spec.shape.size() == 1) continue;
    if (role.frozen) entry.offset = end;
    end = entry.offset + aligned_size(c10::multiply_integers(entry.spec.shape));
  }
  const at::Tensor buffer = role.frozen ? values_.new_zeros({end}, role.frozen_type) : values_;
  units_.push_back({entries.front().spec.unit, role, buffer.slice(0, entries.front().offset, end)});

  for (const auto& [spec, parameter, offset] : entries) {
    const at::Tensor whole = role.frozen && spec.shape.size() == 1 ? values_.new_zeros(spec.shape)
                                                                   : view_of(buffer, offset, spec);
    parameter.set_data(whole);
    const std::vector<at::Tensor> blocks = spec.block_rows.empty()
                                               ? whole.chunk(std::ssize(spec.names))
                                               : whole.split_with_sizes(spec.block_rows);
    for (std::int64_t i = 0; i < std::ssize(blocks); ++i) {
      const auto place =
          spec.role.frozen ? std::nullopt : std::optional(blocks[i].storage_offset());
      const float deviation = spec.deviation * (i == 0 ? spec.first_scale : 1);
      tensors_.push_back({spec.names[i], blocks[i], place, spec.mean, deviation, spec.role.group});
    }
  }
}

void Parameters::allocate_gradients() {
  gradients_ = ops::large_zeros(values_.numel(), device_);
  for (const auto& [spec, parameter, offset] : entries_) {
    if (!spec.role.frozen) parameter.mutable_grad() = view_of(gradients_, offset, spec);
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
  for (const Entry& entry : entries_) total += c10::multiply_integers(entry.spec.shape);
  return total;
}

std::size_t Parameters::tensor_count() const {
  std::size_t total = 0;
  for (const Entry& entry : entries_) total += entry.spec.names.size();
  return total;
}

std::int64_t Parameters::bytes() const {
  std::int64_t total = 0;
  for (const Entry& entry : entries_)
    total += c10::multiply_integers(entry.spec.shape) *
             static_cast<std::int64_t>(at::elementSize(type_of(entry.spec)));
  return total;
}

void Parameters::zero_gradients() {
  gradients_.zero_();
}

void broadcast_weights(const comm::Communicator& ranks, std::span<const NamedTensor> tensors) {
  for (const NamedTensor& tensor : tensors) ops::broadcast(ranks, tensor.values);
}

void initialise(const NamedTensor& tensor, RandomKey key) {
  if (tensor.deviation == 0) {
    tensor.values.fill_(tensor.mean);
    return;
  }
  ops::edit_on_host(tensor.values, std::bind_front(draw_normal, tensor, key.with(tensor.name)));
}

}  // namespace nlptrain::nn
