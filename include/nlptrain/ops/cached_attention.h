#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

namespace nlptrain::ops {

/// What the beams of some documents attend to.
struct CachedKeys {
  at::Tensor keys_values;  ///< [2, documents, kv_heads, entries, head size], each entry dense.
  /// Optional. 0 or minus infinity, as [documents, 1, beams or 1, entries].
  at::Tensor mask;
};

struct CachedAttention {
  std::vector<CachedKeys> groups;
  std::int64_t beams = 1;
  bool scales = true;  ///< As in `Attention`.
  /// Optional, and dense. [heads, 1, entries], of which a group takes as many as it has from the
  /// end.
  at::Tensor bias;
};

/// Attention in a step of a search, with no history. `queries` has the rows of each group in turn,
/// and may be some columns of a wider matrix.
at::Tensor cached_attention(const at::Tensor& queries, const CachedAttention& attention);

}  // namespace nlptrain::ops
