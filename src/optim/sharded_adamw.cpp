#include "nlptrain/optim/sharded_adamw.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "nlptrain/core/error.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/adamw.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::optim {
namespace {

using kernels::gpu::Range;
using ops::gpu::array_of;
using ops::gpu::pointer_to;

constexpr std::int64_t kRangeSize = 1 << 15;

// A CPU has one bucket: it has no spare hands to send one while it works on the next.
std::int64_t bucket_size_for(const at::Tensor& flat) {
  const std::optional<ops::Gpu>& gpu = ops::current_gpu();
  if (flat.is_cpu() || !gpu) return flat.numel();
  return static_cast<std::int64_t>(gpu->config.bucket_megabytes * 1e6 / sizeof(float));
}

std::vector<Range> ranges_of(const nn::Parameters& parameters, const std::vector<Stretch>& shards) {
  std::vector<Range> ranges;
  std::int64_t earlier = 0;
  for (const Stretch& shard : shards) {
    for (const nn::NamedTensor& tensor : parameters.tensors()) {
      if (!tensor.offset) continue;
      const std::int64_t end =
          std::min(*tensor.offset + tensor.values.numel(), shard.begin + shard.size);
      for (std::int64_t begin = std::max(*tensor.offset, shard.begin); begin < end;
           begin += kRangeSize) {
        ranges.push_back({begin, earlier + begin - shard.begin, std::min(kRangeSize, end - begin),
                          tensor.group, tensor.values.dim() > 1});
      }
    }
    earlier += shard.size;
  }
  return ranges;
}

}  // namespace

kernels::Verdict read_verdict(const at::Tensor& bytes) {
  kernels::Verdict verdict;
  std::memcpy(&verdict, bytes.data_ptr(), sizeof(verdict));
  return verdict;
}

ShardedAdamW::ShardedAdamW(nn::Parameters& parameters, const comm::Communicator& ranks,
                           const AdamWConfig& config)
    : parameters_(parameters),
      rank_(ranks.rank()),
      ranks_(ranks.size()),
      config_(config),
      rules_{config.clip_norm, config.beta1, config.beta2,
             ops::product_precision() == ops::Precision::kFloat16},
      buckets_(parameters.values().numel(), bucket_size_for(parameters.values()), ranks_),
      moments_{ops::large_zeros(parameters.values().numel() / ranks_, parameters.device()),
               ops::large_zeros(parameters.values().numel() / ranks_, parameters.device())},
      ranges_(ranges_of(parameters, buckets_.shards_of(rank_))),
      device_ranges_(ops::upload_bytes(std::as_bytes(std::span(ranges_)), parameters.device())),
      totals_(parameters.values().new_zeros({ranks_, 2}, at::kDouble)),
      collectives_(ops::connect(ranks)) {
  set_verdict({});
}

at::Tensor ShardedAdamW::loss_scale() const {
  return scales_loss() ? verdict_.view(at::kFloat)[0] : at::Tensor();
}

void ShardedAdamW::set_verdict(const kernels::Verdict& verdict) {
  verdict_ = ops::upload_bytes(std::as_bytes(std::span(&verdict, 1)), parameters_.device());
}

Reduction ShardedAdamW::start_reduction() const {
  return {buckets_, parameters_.gradients(), *collectives_};
}

at::Tensor ShardedAdamW::gradient_squares() const {
  const at::Tensor& gradients = parameters_.gradients();
  const at::Tensor sums = gradients.new_empty({std::ssize(ranges_)});
  if (gradients.is_cpu()) {
    const std::span<const float> values = ops::floats_of(gradients);
    const std::span<float> by_range = ops::floats_of(sums);
    parallel_each(std::ssize(ranges_), [&](std::int64_t i) {
      by_range[i] = static_cast<float>(
          kernels::sum_of_squares(values.subspan(ranges_[i].begin, ranges_[i].size)));
    });
    // In a fixed order, whatever the thread count.
    return sums.new_full({}, std::accumulate(by_range.begin(), by_range.end(), 0.0), at::kDouble);
  }
  ops::gpu::launch(kernels::gpu::SumSquares{pointer_to<Range>(device_ranges_), array_of(gradients),
                                            pointer_to<float>(sums)},
                   {std::ssize(ranges_), kRangeSize});
  return sums.sum(at::kDouble);
}

void ShardedAdamW::measure(const at::Tensor& loss) {
  totals_[rank_][0].copy_(loss);
  totals_[rank_][1].copy_(gradient_squares());
}

void ShardedAdamW::judge() {
  // Gathered rather than summed, so that every rank adds them in the same order.
  collectives_->all_gather(totals_.view(at::kFloat).flatten());
  collectives_->join();

  const auto* by_rank = static_cast<const kernels::RankTotals*>(totals_.data_ptr());
  auto* verdict = static_cast<kernels::Verdict*>(verdict_.data_ptr());
  if (totals_.is_cpu()) {
    kernels::judge_step(rules_, by_rank, ranks_, *verdict);
  } else {
    ops::gpu::launch(kernels::gpu::JudgeStep{rules_, by_rank, ranks_, verdict}, {1, 1});
  }
}

void ShardedAdamW::update(std::span<const double> rates) {
  verdict_.is_cpu() ? update_on_cpu(rates) : update_on_gpu(rates);
}

void ShardedAdamW::update_on_cpu(std::span<const double> rates) {
  const kernels::Verdict verdict = read_verdict(verdict_);
  if (verdict.outcome != kernels::Outcome::kApplied) return;
  const std::span<float> values = ops::floats_of(parameters_.values());
  const std::span<float> gradients = ops::floats_of(parameters_.gradients());
  const std::span<float> first = ops::floats_of(moments_[0]);
  const std::span<float> second = ops::floats_of(moments_[1]);
  parallel_each(std::ssize(ranges_), [&](std::int64_t i) {
    const auto& [begin, moments_begin, size, group, decays] = ranges_[i];
    kernels::adamw_update(
        {.learning_rate = rates[group],
         .weight_decay = decays ? config_.weight_decay : 0,
         .beta1 = config_.beta1,
         .beta2 = config_.beta2,
         .epsilon = config_.epsilon,
         .gradient_scale = verdict.gradient_scale,
         .number = verdict.updates},
        {&values[begin], &gradients[begin], &first[moments_begin], &second[moments_begin], size});
  });
}

void ShardedAdamW::update_on_gpu(std::span<const double> rates) {
  kernels::gpu::AdamW op{.ranges = pointer_to<Range>(device_ranges_),
                         .verdict = pointer_to<kernels::Verdict>(verdict_),
                         .values = array_of(parameters_.values()),
                         .gradients = array_of(parameters_.gradients()),
                         .first_moments = array_of(moments_[0]),
                         .second_moments = array_of(moments_[1]),
                         .weight_decay = config_.weight_decay,
                         .beta1 = config_.beta1,
                         .beta2 = config_.beta2,
                         .epsilon = config_.epsilon};
  if (rates.size() > op.rates.size())
    throw Error("a GPU takes {} parameter groups, not {}", op.rates.size(), rates.size());
  std::ranges::copy(rates, op.rates.begin());
  ops::gpu::launch(op, {std::ssize(ranges_), kRangeSize});
}

void ShardedAdamW::share() {
  buckets_.all_gather(parameters_.values(), *collectives_);
}

void ShardedAdamW::for_each_shard(
    Moment moment, const at::Tensor& whole,
    const std::function<void(const at::Tensor&, const at::Tensor&)>& work) const {
  std::int64_t earlier = 0;
  for (const auto& [begin, size] : buckets_.shards_of(rank_)) {
    work(moments_.at(static_cast<std::size_t>(moment)).narrow(0, earlier, size),
         whole.narrow(0, begin, size));
    earlier += size;
  }
}

void ShardedAdamW::gather(Moment moment, const at::Tensor& whole) const {
  for_each_shard(moment, whole,
                 [](const at::Tensor& own, const at::Tensor& part) { part.copy_(own); });
  buckets_.all_gather(whole, *collectives_);
}

void ShardedAdamW::adopt(Moment moment, const at::Tensor& whole) {
  for_each_shard(moment, whole,
                 [](const at::Tensor& own, const at::Tensor& part) { own.copy_(part); });
}

}  // namespace nlptrain::optim
