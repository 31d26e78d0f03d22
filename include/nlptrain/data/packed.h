#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nlptrain/core/random.h"

namespace nlptrain::data {

/// Sequences end to end, with no padding. Row r of every activation belongs to token r.
struct Packed {
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> positions;   ///< Within the token's own sequence.
  std::vector<std::int64_t> offsets{0};  ///< Sequence s is rows [offsets[s], offsets[s + 1]).
  std::vector<RandomKey> keys;           ///< Per token. Empty outside training: no dropout.
  /// For `ops` to keep what it has uploaded to a GPU. The batch must not change after that.
  mutable std::shared_ptr<void> device_copy;
  /// If set, it stands for the longest length, and the host may not look at any other: a CUDA graph
  /// runs the same launches on other batches of this shape.
  std::int64_t room = 0;

  /// `key` identifies the example, so that its masks do not depend on what it is packed with.
  void append(std::span<const std::int32_t> sequence, std::optional<RandomKey> key = std::nullopt);

  [[nodiscard]] std::int64_t tokens() const { return offsets.back(); }
  [[nodiscard]] std::int64_t sequences() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] bool has_fixed_shape() const { return room > 0; }
  /// 0 if there is no sequence.
  [[nodiscard]] std::int64_t longest() const;
  [[nodiscard]] std::int64_t length(std::int64_t sequence) const {
    return offsets[sequence + 1] - offsets[sequence];
  }
};

/// Shared, because the backward pass needs it after the forward pass has returned.
using PackedPtr = std::shared_ptr<const Packed>;

}  // namespace nlptrain::data
