#include "nlptrain/optim/sharded_adamw.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/adamw.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::optim {
namespace {

constexpr std::int64_t kRangeSize = 1 << 15;

}  // namespace

ShardedAdamW::ShardedAdamW(nn::Parameters& parameters, const comm::Communicator& ranks,
                           const AdamWConfig& config)
    : parameters_(parameters),
      ranks_(ranks),
      config_(config),
      shard_size_(std::ssize(parameters.values()) / ranks.size()),
      shard_begin_(shard_size_ * ranks.rank()),
      moments_{ops::large_zeros(shard_size_), ops::large_zeros(shard_size_)} {
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (!tensor.offset) continue;
    const std::int64_t end =
        std::min(*tensor.offset + tensor.values.numel(), shard_begin_ + shard_size_);
    for (std::int64_t begin = std::max(*tensor.offset, shard_begin_); begin < end;
         begin += kRangeSize) {
      ranges_.push_back(
          {begin, std::min(kRangeSize, end - begin), tensor.group, tensor.values.dim() > 1});
    }
  }
}

double ShardedAdamW::reduce_gradients() {
  const std::span<float> gradients = parameters_.gradients();
  ranks_.reduce_scatter(gradients);
  std::vector<double> squares(ranges_.size());
  parallel_each(std::ssize(ranges_), [&](std::int64_t i) {
    squares[i] = kernels::sum_of_squares(gradients.subspan(ranges_[i].begin, ranges_[i].size));
  });
  return std::sqrt(comm::sum(ranks_, std::accumulate(squares.begin(), squares.end(), 0.0)));
}

void ShardedAdamW::update(std::span<const double> rates, double gradient_norm,
                          std::int64_t number) {
  constexpr double kClipEpsilon = 1e-6;  // As in torch.nn.utils.clip_grad_norm_.
  const double clip =
      config_.clip_norm > 0 ? std::min(1.0, config_.clip_norm / (gradient_norm + kClipEpsilon)) : 1;
  const std::span<float> values = parameters_.values();
  const std::span<float> gradients = parameters_.gradients();
  const std::span<float> first = shard_of(Moment::kFirst);
  const std::span<float> second = shard_of(Moment::kSecond);
  parallel_each(std::ssize(ranges_), [&](std::int64_t i) {
    const auto& [begin, size, group, decays] = ranges_[i];
    kernels::adamw_update({.learning_rate = rates[group],
                           .weight_decay = decays ? config_.weight_decay : 0,
                           .beta1 = config_.beta1,
                           .beta2 = config_.beta2,
                           .epsilon = config_.epsilon,
                           .gradient_scale = clip,
                           .number = number},
                          {&values[begin], &gradients[begin], &first[begin - shard_begin_],
                           &second[begin - shard_begin_], size});
  });
  ranks_.all_gather(values);
}

void ShardedAdamW::gather(Moment moment, std::span<float> whole) const {
  std::ranges::copy(shard_of(moment), whole.begin() + shard_begin_);
  ranks_.all_gather(whole);
}

void ShardedAdamW::adopt(Moment moment, std::span<const float> whole) {
  std::ranges::copy(whole.subspan(shard_begin_, shard_size_), shard_of(moment).begin());
}

std::span<float> ShardedAdamW::shard_of(Moment moment) const {
  return ops::floats_of(moments_.at(static_cast<std::size_t>(moment)));
}

}  // namespace nlptrain::optim
