#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/kernels/gpu/kernels.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/optim/config.h"
#include "nlptrain/parallel/buckets.h"

namespace nlptrain::optim {

/// This rank's part of the flat buffers, and its way to the other ranks'.
struct Shards {
  /// `given_parameters` must have been allocated for `ranks.size()` shards. Collective.
  Shards(nn::Parameters& given_parameters, const comm::Communicator& ranks);

  static constexpr std::int64_t kRangeSize = 1 << 15;

  nn::Parameters& parameters;
  int rank;
  int count;
  parallel::Buckets buckets;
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

  /// Does nothing if the verdict, which is on the device, is against it. Collective.
  virtual void update(const kernels::Verdict* verdict, const kernels::GroupRates& rates) = 0;

  /// As checkpoints call it.
  [[nodiscard]] virtual std::string name_of(Moment moment) const = 0;
  /// It has no more elements than the tensor.
  [[nodiscard]] virtual std::vector<std::int64_t> shape_of(Moment moment,
                                                           const nn::NamedTensor& tensor) const = 0;
  /// Puts each tensor's moment at the tensor's offset in `whole`, which is like the flat buffer.
  /// Collective.
  virtual void gather(Moment moment, const at::Tensor& whole) const = 0;
  /// Takes what this rank keeps of a moment from `whole`.
  virtual void adopt(Moment moment, const at::Tensor& whole) = 0;
};

std::unique_ptr<UpdateRule> make_adamw(const Shards& shards, const Config& config);
std::unique_ptr<UpdateRule> make_adafactor(const Shards& shards, const Config& config);

}  // namespace nlptrain::optim
