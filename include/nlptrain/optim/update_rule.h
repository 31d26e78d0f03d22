#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/kernels/gpu/kernels.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/optim/config.h"
#include "nlptrain/parallel/partition.h"

namespace nlptrain::optim {

/// This rank's part of the flat buffers, and its way to the other ranks'.
struct Shards {
  /// `given_parameters` must have been allocated for these ranks. Collective.
  Shards(nn::Parameters& given_parameters, const comm::Communicator& ranks);

  static constexpr std::int64_t kRangeSize = 1 << 15;

  using Choice = std::function<bool(const nn::NamedTensor&)>;

  /// They cover this rank's shards of the trained tensors that are chosen.
  [[nodiscard]] std::vector<kernels::gpu::Range> ranges_of(const Choice& is_chosen) const;
  /// This rank's slices of a stretch of the flat order.
  [[nodiscard]] std::vector<parallel::Slice> own(const parallel::Stretch& stretch,
                                                 parallel::Partition::Buffer buffer) const;

  /// Fills the layer's `whole_gradients` from the ranks' shards. Collective.
  void gather_gradients(const nn::Layer& layer) const;

  nn::Parameters& parameters;
  int rank;
  int count;
  parallel::Partition partition;
  std::vector<kernels::gpu::Range> ranges;  ///< They cover this rank's shards.
  at::Tensor device_ranges;
  std::unique_ptr<ops::Collectives> collectives;
};

/// A rule keeps two kinds of running mean for each trained tensor.
enum class Moment : std::uint8_t { kFirst, kSecond };

/// How summed gradients change this rank's shards of the weights.
class UpdateRule {
 public:
  UpdateRule() = default;
  UpdateRule(const UpdateRule&) = delete;
  UpdateRule& operator=(const UpdateRule&) = delete;
  virtual ~UpdateRule() = default;

  /// Does nothing if the verdict, whose bytes are on the device, is against it. Collective.
  virtual void update(const at::Tensor& verdict, const kernels::GroupRates& rates) = 0;

  /// As checkpoints call it.
  [[nodiscard]] virtual std::string name_of(Moment moment) const = 0;
  /// Of a trained tensor. It has no shape if the rule keeps no such moment.
  [[nodiscard]] virtual parallel::Spread moment_of(Moment moment,
                                                   const nn::NamedTensor& tensor) const = 0;
};

/// It updates the chosen tensors, and has room for the moments of all.
std::unique_ptr<UpdateRule> make_adamw(const Shards& shards, const Config& config,
                                       const Shards::Choice& is_chosen);
std::unique_ptr<UpdateRule> make_muon(const Shards& shards, const Config& config);
std::unique_ptr<UpdateRule> make_adafactor(const Shards& shards, const Config& config);

}  // namespace nlptrain::optim
