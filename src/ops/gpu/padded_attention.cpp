#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "../autograd.h"
#include "nlptrain/ops/tensors.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

// Sequences [begin, end), padded to the same lengths.
struct Group {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t queries = 1;
  std::int64_t keys = 1;

  [[nodiscard]] std::int64_t sequences() const { return end - begin; }
};

// A slice has its longest sequences first, so neighbours need little padding.
std::vector<Group> group_sequences(const Attention& attention) {
  constexpr std::int64_t kMostScores = 1 << 25;
  std::vector<Group> groups{{}};
  for (std::int64_t sequence = 0; sequence < attention.queries->sequences(); ++sequence) {
    const auto joined = [&](const Group& group) {
      return Group{group.begin, sequence + 1,
                   std::max(group.queries, attention.queries->length(sequence)),
                   std::max(group.keys, attention.keys->length(sequence))};
    };
    const Group larger = joined(groups.back());
    if (larger.sequences() > 1 &&
        larger.sequences() * attention.heads * larger.queries * larger.keys > kMostScores) {
      groups.push_back(joined({sequence, sequence}));
    } else {
      groups.back() = larger;
    }
  }
  return groups;
}

struct Padding {
  std::vector<std::int64_t> tokens;   // Per padded row. Padding repeats token 0.
  std::vector<std::int64_t> real;     // The padded rows that are not padding.
  std::vector<std::int64_t> lengths;  // Per sequence.
};

Padding pad(const data::Packed& batch, const Group& group, std::int64_t length) {
  Padding padding;
  for (std::int64_t sequence = group.begin; sequence < group.end; ++sequence) {
    padding.lengths.push_back(batch.length(sequence));
    for (std::int64_t position = 0; position < length; ++position) {
      const bool is_real = position < batch.length(sequence);
      if (is_real) padding.real.push_back(std::ssize(padding.tokens));
      padding.tokens.push_back(is_real ? batch.offsets[sequence] + position : 0);
    }
  }
  return padding;
}

at::Tensor attend_within(const Group& group, const Tensors& projections,
                         const Attention& attention) {
  const at::Tensor& like = projections[0];
  const Padding asking = pad(*attention.queries, group, group.queries);
  const Padding seen = pad(*attention.keys, group, group.keys);
  const at::Tensor query_tokens = index_tensor(asking.tokens, like);
  const at::Tensor key_tokens = index_tensor(seen.tokens, like);
  // Gives [sequences, heads, length, head size].
  const auto padded = [&](const at::Tensor& projection, const at::Tensor& tokens) {
    return projection.index_select(0, tokens).unflatten(0, {group.sequences(), -1}).transpose(1, 2);
  };

  const at::Tensor key_positions = at::arange(group.keys, key_tokens.options());
  at::Tensor hidden = key_positions.ge(index_tensor(seen.lengths, like).view({-1, 1, 1, 1}));
  if (attention.causal) {
    hidden = hidden.logical_or(
        key_positions.gt(at::arange(group.queries, key_tokens.options()).unsqueeze(1)));
  }
  const at::Tensor scores = padded(projections[0], query_tokens)
                                .div(std::sqrt(like.size(2)))
                                .matmul(padded(projections[1], key_tokens).transpose(2, 3));
  // Not minus infinity, which would give NaN for a sequence with no keys.
  at::Tensor weights =
      scores.to(at::kFloat).masked_fill(hidden, std::numeric_limits<float>::lowest()).softmax(3);
  if (std::ranges::min(seen.lengths) == 0) weights = weights.masked_fill(hidden, 0);
  return drop_weights(weights.to(like.scalar_type()), query_tokens, attention.dropout)
      .matmul(padded(projections[2], key_tokens))
      .transpose(1, 2)
      .flatten(0, 1)
      .index_select(0, index_tensor(asking.real, like));
}

}  // namespace

// The weights are worked out again in the backward pass, so only one group's exist at a time.
at::Tensor padded_attention(const Tensors& projections, const Attention& attention) {
  if (attention.queries->tokens() == 0 || attention.keys->tokens() == 0)
    return projections[0].mul(0);
  Tensors outputs;
  for (const Group& group : group_sequences(attention)) {
    const auto attend = [group, attention](const Tensors& inputs) {
      return Tensors{attend_within(group, inputs, attention)};
    };
    outputs.push_back(with_recomputation(attend, projections)[0]);
  }
  return outputs.size() == 1 ? outputs.front() : at::cat(outputs, 0);
}

}  // namespace nlptrain::ops::gpu
