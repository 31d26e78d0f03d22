#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/kernels/gpu/kernels.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/optim/adamw_config.h"
#include "nlptrain/optim/buckets.h"

namespace nlptrain::optim {

enum class Moment : std::uint8_t { kFirst, kSecond };

/// AdamW in which each rank keeps the moments of, and updates, its shards of the flat buffer.
///
/// A step is `start_reduction`, `measure`, `judge`, `update` and `share`. On a GPU they only queue
/// work: the verdict stays there, and the update reads it.
class ShardedAdamW {
 public:
  /// `parameters` must have been allocated for `ranks.size()` shards. Collective.
  ShardedAdamW(nn::Parameters& parameters, const comm::Communicator& ranks,
               const AdamWConfig& config);

  /// Whether the precision needs the loss scaled up, so that small gradients do not vanish.
  [[nodiscard]] bool scales_loss() const { return rules_.scales_loss; }
  /// The present scale, on the device; undefined if none is needed.
  [[nodiscard]] at::Tensor loss_scale() const;
  /// Whether summing gradients can begin during a backward pass.
  [[nodiscard]] bool overlaps() const { return ranks_ > 1 && buckets_.count() > 1; }

  /// Sets what the next step starts from.
  void set_verdict(const kernels::Verdict& verdict);
  /// The bytes of the last step's verdict, on the device.
  [[nodiscard]] const at::Tensor& verdict() const { return verdict_; }

  [[nodiscard]] Reduction start_reduction() const;
  /// Once the reduction is finished, notes this rank's part of the loss and of the gradients' norm.
  void measure(const at::Tensor& loss);
  /// Reaches the same verdict on all ranks. Collective.
  void judge();
  /// Unless the verdict is against it, clips and updates with one rate per parameter group.
  void update(std::span<const double> rates);
  /// Gives all ranks the new weights. Collective.
  void share();

  /// Puts a moment of all shards into `whole`, which is like the flat buffer. Collective.
  void gather(Moment moment, const at::Tensor& whole) const;
  /// Takes this rank's shards of a moment from `whole`.
  void adopt(Moment moment, const at::Tensor& whole);

 private:
  [[nodiscard]] at::Tensor gradient_squares() const;
  void update_on_cpu(std::span<const double> rates);
  void update_on_gpu(std::span<const double> rates);
  // With the moment's part and `whole`'s, for each of this rank's shards.
  void for_each_shard(Moment moment, const at::Tensor& whole,
                      const std::function<void(const at::Tensor&, const at::Tensor&)>& work) const;

  nn::Parameters& parameters_;
  int rank_;
  int ranks_;
  AdamWConfig config_;
  kernels::VerdictRules rules_;
  Buckets buckets_;
  std::array<at::Tensor, 2> moments_;  // This rank's shards, end to end.
  std::vector<kernels::gpu::Range> ranges_;
  at::Tensor device_ranges_;
  at::Tensor totals_;  // A `kernels::RankTotals` per rank.
  at::Tensor verdict_;
  std::unique_ptr<ops::Collectives> collectives_;  // Last, to finish before buffers are freed.
};

/// The verdict whose bytes a CPU tensor holds.
kernels::Verdict read_verdict(const at::Tensor& bytes);

}  // namespace nlptrain::optim
