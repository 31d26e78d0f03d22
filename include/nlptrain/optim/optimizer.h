#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <span>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/optim/update_rule.h"
#include "nlptrain/parallel/arriving_weights.h"

namespace nlptrain::optim {

/// Updates weights with each rank working on its own shards of the flat buffer.
///
/// Once the gradients are summed, a step is `measure`, `judge`, `update` and `share`. On a GPU they
/// only queue work: the verdict stays there, and the update reads it.
class Optimizer {
 public:
  /// `parameters` must have been allocated for these ranks. Collective.
  Optimizer(nn::Parameters& parameters, const comm::Communicator& ranks, const Config& config);

  /// Whether the precision needs the loss scaled up, so that small gradients do not vanish.
  [[nodiscard]] bool scales_loss() const { return verdict_rules_.scales_loss; }
  /// The present scale, on the device; undefined if none is needed.
  [[nodiscard]] at::Tensor loss_scale() const;
  /// Whether summing gradients can begin during a backward pass.
  [[nodiscard]] bool overlaps() const { return shards_.count > 1 && buckets().count() > 1; }

  /// Sets what the next step starts from.
  void set_verdict(const kernels::Verdict& verdict);
  /// The bytes of the last step's verdict, on the device.
  [[nodiscard]] const at::Tensor& verdict() const { return verdict_; }

  [[nodiscard]] parallel::Reduction start_reduction() const;
  /// Notes this rank's part of the gradients' norm and of the loss. `losses` is float32, with a
  /// place for each micro-batch of all ranks, and zeros in those of the others.
  void measure(const at::Tensor& losses);
  /// Reaches the same verdict on all ranks. Collective.
  void judge();
  /// Unless the verdict is against it, clips and updates with one rate per parameter group.
  /// Collective.
  void update(std::span<const double> rates);
  /// Gives all ranks the new weights. Collective.
  void share() const;
  /// Likewise, but leaves a GPU to go on with the next step meanwhile, where that can be.
  [[nodiscard]] parallel::Arrivals start_sharing() const;

  [[nodiscard]] const parallel::Partition& partition() const { return shards_.partition; }
  [[nodiscard]] const parallel::Buckets& buckets() const { return partition().buckets(); }
  [[nodiscard]] ops::Collectives& collectives() const { return *shards_.collectives; }

  [[nodiscard]] UpdateRule& rule() { return *rule_; }

 private:
  void plan_grains();
  [[nodiscard]] at::Tensor sums_of_squares(const std::vector<kernels::gpu::Range>& ranges,
                                           const at::Tensor& device_ranges) const;

  kernels::VerdictRules verdict_rules_;
  at::Tensor totals_;  // A `kernels::RankTotals` per rank.
  at::Tensor verdict_;
  // If the rank count must not show in the norm, each grain has one owner and a place of its own.
  std::vector<kernels::gpu::Range> grains_;
  at::Tensor device_grains_;
  at::Tensor grain_places_;
  at::Tensor terms_;  // Each grain's squares, then each micro-batch's loss.
  std::int64_t term_count_ = 0;
  std::unique_ptr<UpdateRule> rule_;
  Shards shards_;  // Last, so that its collectives finish before buffers are freed.
};

/// The GPU's self-test of a method, against the CPU's updates. `alone` has only this rank.
void test_updates(const comm::Communicator& alone, Method method);

/// The verdict whose bytes a CPU tensor holds.
kernels::Verdict read_verdict(const at::Tensor& bytes);

}  // namespace nlptrain::optim
