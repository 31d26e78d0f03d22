#include "nlptrain/kernels/adamw.h"

#include <array>
#include <functional>

#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/optim/update_rule.h"

namespace nlptrain::optim {
namespace {

// Each rank keeps the moments of its own shards.
class AdamW final : public UpdateRule {
 public:
  AdamW(const Shards& shards, const Config& config, const Shards::Choice& is_chosen)
      : shards_(shards),
        config_(config),
        ranges_(shards.ranges_of(is_chosen)),
        device_ranges_(ops::upload_bytes(std::as_bytes(std::span(ranges_)), parameters_.device())) {
    for (at::Tensor& moment : moments_)
      moment = ops::large_zeros(shards.partition.owned_size(), parameters_.device());
  }

  void update(const at::Tensor& bytes, const kernels::GroupRates& rates) override {
    const auto* verdict = static_cast<const kernels::Verdict*>(bytes.data_ptr());
    parameters_.device().is_cpu() ? update_on_cpu(*verdict, rates) : update_on_gpu(verdict, rates);
  }

  [[nodiscard]] std::string name_of(Moment moment) const override {
    return moment == Moment::kFirst ? "first_moments" : "second_moments";
  }

  [[nodiscard]] parallel::Spread moment_of(Moment moment,
                                           const nn::NamedTensor& tensor) const override {
    return {.shape = tensor.values.sizes().vec(),
            .slices = shards_.partition.slices({tensor.offset.value_or(0), tensor.values.numel()},
                                               parallel::Partition::Buffer::kOwned),
            .buffer = moments_.at(static_cast<std::size_t>(moment))};
  }

 private:
  void update_on_cpu(const kernels::Verdict& verdict, const kernels::GroupRates& rates) {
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

  void update_on_gpu(const kernels::Verdict* verdict, const kernels::GroupRates& rates) {
    using ops::gpu::array_of;
    ops::gpu::launch(
        kernels::gpu::AdamW{.ranges = ops::gpu::pointer_to<kernels::gpu::Range>(device_ranges_),
                            .verdict = verdict,
                            .values = array_of(parameters_.values()),
                            .gradients = array_of(parameters_.gradients()),
                            .first_moments = array_of(moments_[0]),
                            .second_moments = array_of(moments_[1]),
                            .rates = rates,
                            .weight_decay = config_.weight_decay,
                            .beta1 = config_.beta1,
                            .beta2 = config_.beta2,
                            .epsilon = config_.epsilon},
        {std::ssize(ranges_), Shards::kRangeSize});
  }

  const Shards& shards_;
  const nn::Parameters& parameters_ = shards_.parameters;
  Config config_;
  std::vector<kernels::gpu::Range> ranges_;
  at::Tensor device_ranges_;
  std::array<at::Tensor, 2> moments_;  // This rank's shards, end to end.
};

}  // namespace

std::unique_ptr<UpdateRule> make_adamw(const Shards& shards, const Config& config,
                                       const Shards::Choice& is_chosen) {
  return std::make_unique<AdamW>(shards, config, is_chosen);
}

}  // namespace nlptrain::optim
