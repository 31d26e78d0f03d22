#include "nlptrain/optim/optimizer.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "nlptrain/core/error.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/adamw.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::optim {

kernels::Verdict read_verdict(const at::Tensor& bytes) {
  kernels::Verdict verdict;
  std::memcpy(&verdict, bytes.data_ptr(), sizeof(verdict));
  return verdict;
}

Optimizer::Optimizer(nn::Parameters& parameters, const comm::Communicator& ranks,
                     const Config& config)
    : verdict_rules_{config.clip_norm, config.beta1, config.beta2,
                     ops::product_precision() == ops::Precision::kFloat16},
      totals_(parameters.values().new_zeros({ranks.size(), 2}, at::kDouble)),
      shards_(parameters, ranks) {
  rule_ = (config.method == Method::kAdamW ? make_adamw : make_adafactor)(shards_, config);
  set_verdict({});
}

at::Tensor Optimizer::loss_scale() const {
  return scales_loss() ? verdict_.view(at::kFloat)[0] : at::Tensor();
}

void Optimizer::set_verdict(const kernels::Verdict& verdict) {
  verdict_ = ops::upload_bytes(std::as_bytes(std::span(&verdict, 1)), shards_.parameters.device());
}

parallel::Reduction Optimizer::start_reduction() const {
  return {shards_.buckets, shards_.parameters.gradients(), *shards_.collectives};
}

at::Tensor Optimizer::gradient_squares() const {
  const at::Tensor& gradients = shards_.parameters.gradients();
  const auto& ranges = shards_.ranges;
  const at::Tensor sums = gradients.new_empty({std::ssize(ranges)});
  if (gradients.is_cpu()) {
    const std::span<const float> values = ops::floats_of(gradients);
    const std::span<float> by_range = ops::floats_of(sums);
    parallel_each(std::ssize(ranges), [&](std::int64_t i) {
      by_range[i] = static_cast<float>(
          kernels::sum_of_squares(values.subspan(ranges[i].begin, ranges[i].size)));
    });
    // In a fixed order, whatever the thread count.
    return sums.new_full({}, std::accumulate(by_range.begin(), by_range.end(), 0.0), at::kDouble);
  }
  ops::gpu::launch(
      kernels::gpu::SumSquares{ops::gpu::pointer_to<kernels::gpu::Range>(shards_.device_ranges),
                               ops::gpu::array_of(gradients), ops::gpu::pointer_to<float>(sums)},
      {std::ssize(ranges), Shards::kRangeSize});
  return sums.sum(at::kDouble);
}

void Optimizer::measure(const at::Tensor& loss) {
  totals_[shards_.rank][0].copy_(loss);
  totals_[shards_.rank][1].copy_(gradient_squares());
}

void Optimizer::judge() {
  // Gathered rather than summed, so that every rank adds them in the same order.
  shards_.collectives->all_gather(totals_.view(at::kFloat).flatten());
  shards_.collectives->join();

  const auto* by_rank = static_cast<const kernels::RankTotals*>(totals_.data_ptr());
  auto* verdict = static_cast<kernels::Verdict*>(verdict_.data_ptr());
  if (totals_.is_cpu()) {
    kernels::judge_step(verdict_rules_, by_rank, shards_.count, *verdict);
  } else {
    ops::gpu::launch(kernels::gpu::JudgeStep{verdict_rules_, by_rank, shards_.count, verdict},
                     {1, 1});
  }
}

void Optimizer::update(std::span<const double> rates) {
  kernels::GroupRates by_group{};
  if (rates.size() > by_group.size())
    throw Error("there can be {} parameter groups, not {}", by_group.size(), rates.size());
  std::ranges::copy(rates, by_group.begin());
  rule_->update(static_cast<const kernels::Verdict*>(verdict_.data_ptr()), by_group);
}

void Optimizer::share() const {
  shards_.buckets.all_gather(shards_.parameters.values(), *shards_.collectives);
}

}  // namespace nlptrain::optim
