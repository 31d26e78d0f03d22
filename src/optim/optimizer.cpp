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

namespace {

// In float64, and on a CPU in a fixed order, whatever the thread count.
at::Tensor total_of(const at::Tensor& terms) {
  if (!terms.is_cpu()) return terms.sum(at::kDouble);
  const std::span<const float> values = ops::floats_of(terms);
  return terms.new_full({}, std::accumulate(values.begin(), values.end(), 0.0), at::kDouble);
}

}  // namespace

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
  rule_ = config.method == Method::kAdamW
              ? make_adamw(shards_, config, [](const nn::NamedTensor&) { return true; })
              : (config.method == Method::kMuon ? make_muon : make_adafactor)(shards_, config);
  set_verdict({});
  if (parameters.placement().is_reproducible) plan_grains();
}

void Optimizer::plan_grains() {
  const nn::Parameters& parameters = shards_.parameters;
  std::vector<std::int64_t> places;
  for (const parallel::Slice& slice :
       shards_.own({0, parameters.flat_size()}, parallel::Partition::Buffer::kFlat)) {
    for (std::int64_t done = 0; done < slice.size; done += nn::kGrain) {
      grains_.push_back({.begin = slice.held + done, .size = nn::kGrain});
      places.push_back((slice.first + done) / nn::kGrain);
    }
  }
  device_grains_ = ops::upload_bytes(std::as_bytes(std::span(grains_)), parameters.device());
  grain_places_ = ops::index_tensor(places, parameters.values());
}

at::Tensor Optimizer::loss_scale() const {
  return scales_loss() ? verdict_.view(at::kFloat)[0] : at::Tensor();
}

void Optimizer::set_verdict(const kernels::Verdict& verdict) {
  verdict_ = ops::upload_bytes(std::as_bytes(std::span(&verdict, 1)), shards_.parameters.device());
}

parallel::Reduction Optimizer::start_reduction() const {
  return {buckets(), shards_.parameters.gradients(), *shards_.collectives};
}

at::Tensor Optimizer::sums_of_squares(const std::vector<kernels::gpu::Range>& ranges,
                                      const at::Tensor& device_ranges) const {
  const at::Tensor& gradients = shards_.parameters.gradients();
  const at::Tensor sums = gradients.new_empty({std::ssize(ranges)});
  if (ranges.empty()) return sums;
  if (!gradients.is_cpu()) {
    ops::gpu::launch(
        kernels::gpu::SumSquares{ops::gpu::pointer_to<kernels::gpu::Range>(device_ranges),
                                 ops::gpu::array_of(gradients), ops::gpu::pointer_to<float>(sums)},
        {std::ssize(ranges), grains_.empty() ? Shards::kRangeSize : nn::kGrain});
    return sums;
  }
  const std::span<const float> values = ops::floats_of(gradients);
  const std::span<float> by_range = ops::floats_of(sums);
  constexpr std::int64_t kRangesAtOnce = 16;
  parallel_blocks(std::ssize(ranges), kRangesAtOnce, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      by_range[i] = static_cast<float>(
          kernels::sum_of_squares(values.subspan(ranges[i].begin, ranges[i].size)));
    }
  });
  return sums;
}

void Optimizer::measure(const at::Tensor& losses) {
  if (!shards_.parameters.placement().is_reproducible) {
    totals_[shards_.rank][0].copy_(total_of(losses));
    totals_[shards_.rank][1].copy_(
        total_of(sums_of_squares(shards_.ranges, shards_.device_ranges)));
    return;
  }
  const std::int64_t grains = shards_.parameters.flat_size() / nn::kGrain;
  term_count_ = grains + losses.numel();
  terms_ = losses.new_zeros({divide_rounding_up(term_count_, shards_.count) * shards_.count});
  terms_.index_add_(0, grain_places_, sums_of_squares(grains_, device_grains_));
  terms_.slice(0, grains, term_count_).copy_(losses);
}

void Optimizer::judge() {
  int parts = shards_.count;
  if (terms_.defined()) {
    const std::int64_t grains = shards_.parameters.flat_size() / nn::kGrain;
    collectives().all_reduce(terms_);
    totals_[0][0].copy_(total_of(terms_.slice(0, grains, term_count_)));
    totals_[0][1].copy_(total_of(terms_.slice(0, 0, grains)));
    parts = 1;
  } else {
    // Gathered rather than summed, so that every rank adds them in the same order.
    collectives().all_gather(totals_.view(at::kFloat).flatten());
    collectives().join();
  }
  const auto* by_rank = static_cast<const kernels::RankTotals*>(totals_.data_ptr());
  auto* verdict = static_cast<kernels::Verdict*>(verdict_.data_ptr());
  if (totals_.is_cpu()) {
    kernels::judge_step(verdict_rules_, by_rank, parts, *verdict);
  } else {
    ops::gpu::launch(kernels::gpu::JudgeStep{verdict_rules_, by_rank, parts, verdict}, {1, 1});
  }
}

void Optimizer::update(std::span<const double> rates) {
  kernels::GroupRates by_group{};
  if (rates.size() > by_group.size())
    throw Error("there can be {} parameter groups, not {}", by_group.size(), rates.size());
  std::ranges::copy(rates, by_group.begin());
  rule_->update(verdict_, by_group);
}

void Optimizer::share() const {
  buckets().all_gather(shards_.parameters.values(), collectives());
}

parallel::Arrivals Optimizer::start_sharing() const {
  if (overlaps() && !shards_.parameters.placement().shards_layers)
    return parallel::start_sharing(shards_.parameters, buckets(), collectives());
  share();
  return {};
}

}  // namespace nlptrain::optim
