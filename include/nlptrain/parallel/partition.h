#pragma once

#include <cstdint>
#include <vector>

#include "nlptrain/nn/parameters.h"
#include "nlptrain/parallel/buckets.h"
#include "nlptrain/parallel/spread.h"

namespace nlptrain::parallel {

/// Which rank owns, and so updates, each trained parameter. Every bucket of those that are held
/// whole is cut into one shard for each rank, and so is every sharded layer.
class Partition {
 public:
  /// Where a slice is said to be.
  enum class Buffer : std::uint8_t {
    kFlat,   ///< In the parameters' values and gradients.
    kOwned,  ///< In one that has only a rank's shards, end to end, as moments do.
  };

  Partition(const nn::Parameters& parameters, std::int64_t bucket_size);

  [[nodiscard]] const Buckets& buckets() const { return buckets_; }
  [[nodiscard]] std::int64_t owned_size() const { return owned_size_; }

  /// Of a stretch of the flat order.
  [[nodiscard]] std::vector<Slice> slices(const Stretch& stretch, Buffer buffer) const;

 private:
  struct Cut {
    Stretch stretch;
    std::int64_t shard = 0;
    std::int64_t first_owned = 0;
    std::optional<std::int64_t> first_held;  // Of a sharded layer.
  };

  Buckets buckets_;
  std::vector<Cut> cuts_;
  std::int64_t owned_size_ = 0;
};

}  // namespace nlptrain::parallel
