#include "nlptrain/ops/rounded_weights.h"

#include <utility>

#include "autograd.h"
#include "nlptrain/ops/gpu_launch.h"

namespace nlptrain::ops {
namespace {

thread_local const RoundedWeights* innermost = nullptr;

}  // namespace

RoundedWeights::RoundedWeights(const at::Tensor& buffer, bool is_arriving)
    : buffer_(buffer),
      rounded_(buffer.is_cpu() || gpu::activation_type() == at::kFloat
                   ? buffer
                   : buffer.new_empty(buffer.sizes(), gpu::activation_type())),
      outer_(innermost) {
  if (!is_arriving && !rounded_.is_same(buffer_)) rounded_.copy_(buffer_);
  innermost = this;
}

void RoundedWeights::round(std::int64_t begin, std::int64_t size) const {
  if (!rounded_.is_same(buffer_))
    rounded_.narrow(0, begin, size).copy_(buffer_.narrow(0, begin, size));
}

RoundedWeights::~RoundedWeights() {
  innermost = outer_;
}

at::Tensor RoundedWeights::of(const at::Tensor& weight) {
  if (!weight.defined()) return weight;
  const RoundedWeights* held = innermost;
  if (held == nullptr || !weight.is_alias_of(held->buffer_) ||
      held->rounded_.scalar_type() != gpu::activation_type())
    return untracked([&] { return weight.to(gpu::activation_type()); }).variable_data();
  return held->rounded_.as_strided(weight.sizes(), weight.strides(), weight.storage_offset());
}

at::Tensor RoundedWeights::packed(const at::Tensor& weight, at::Tensor (*pack)(const at::Tensor&)) {
  if (innermost == nullptr || !weight.is_alias_of(innermost->buffer_)) return {};
  at::Tensor& kept = innermost->packed_[{weight.storage_offset(), weight.size(0), weight.size(1),
                                         weight.stride(0), weight.stride(1)}];
  if (!kept.defined()) kept = pack(weight);
  return kept;
}

}  // namespace nlptrain::ops
