#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/optim/adamw_config.h"

namespace nlptrain::optim {

enum class Moment : std::uint8_t { kFirst, kSecond };

/// AdamW in which each rank keeps the moments of, and updates, one shard of the flat buffer.
class ShardedAdamW {
 public:
  /// `parameters` must have been allocated for `ranks.size()` shards.
  ShardedAdamW(nn::Parameters& parameters, const comm::Communicator& ranks,
               const AdamWConfig& config);

  /// Sums the ranks' gradients and returns their norm, which is the same on every rank. Collective.
  double reduce_gradients();

  /// Clips, updates with one rate per parameter group, and shares the new weights. `number` counts
  /// the updates, from 1. Collective.
  void update(std::span<const double> rates, double gradient_norm, std::int64_t number);

  /// Puts a moment of all shards into `whole`, which is as large as the flat buffer. Collective.
  void gather(Moment moment, std::span<float> whole) const;
  /// Takes this rank's shard of a moment from `whole`.
  void adopt(Moment moment, std::span<const float> whole);

 private:
  // A stretch of the shard that has one group and one decay; the unit of work of a thread.
  struct Range {
    std::int64_t begin;
    std::int64_t size;
    int group;
    bool decays;
  };

  [[nodiscard]] std::span<float> shard_of(Moment moment) const;

  nn::Parameters& parameters_;
  const comm::Communicator& ranks_;
  AdamWConfig config_;
  std::int64_t shard_size_;
  std::int64_t shard_begin_;
  std::array<at::Tensor, 2> moments_;
  std::vector<Range> ranges_;
};

}  // namespace nlptrain::optim
