#pragma once

#include <limits>

#include "kernels/gpu/row_mask.h"

/// What lies between the batched products of padded attention.
namespace nlptrain::kernels::gpu {

template <class Team>
NLPTRAIN_PORTABLE void run(const MoveHeads& op, const Team& team, std::int64_t block) {
  constexpr int kLanes = MoveHeads::kLanes;
  const int head = static_cast<int>(block) % op.heads;
  const int sequence = static_cast<int>(block) / op.heads % op.sequences;
  const int part = static_cast<int>(block) / op.heads / op.sequences;
  const std::int64_t first_token = op.offsets[sequence];
  const auto tokens = static_cast<int>(op.offsets[sequence + 1] - first_token);
  const bool are_aligned = Columns<kLanes>(op.size, op.size, op.packed, op.padded).are_aligned;
  const int places = (op.size + kLanes - 1) / kLanes;

  for (int i = team.thread(); i < (op.pads ? op.length : tokens) * places; i += team.threads()) {
    const int position = i / places;
    const int column = i % places * kLanes;
    const std::int64_t packed_row = ((first_token + position) * op.parts + part) * op.heads + head;
    const Array packed = position < tokens ? from(op.packed, packed_row * op.size) : Array();
    const Array padded = from(op.padded, (block * op.length + position) * op.size);
    const auto move = [&](const auto& at) {
      at.store(at.load(op.pads ? packed : padded)[0], op.pads ? padded : packed);
    };
    are_aligned ? move(WholePlace<kLanes>{column})
                : move(RaggedPlace<kLanes>{column, op.size - column});
  }
}

/// One query's scores with their bias. A query that is padding sees no key.
class ScoreRow {
 public:
  static constexpr int kLanes = AttentionWeights::kLanes;
  static constexpr float kHidden = std::numeric_limits<float>::lowest();

  NLPTRAIN_PORTABLE ScoreRow(const AttentionWeights& op, std::int64_t row)
      : op_(op),
        scores_(from(op.scores, row * op.keys)),
        head_(static_cast<int>(row) / op.queries % op.heads) {
    const int sequence = static_cast<int>(row) / op.queries / op.heads;
    const int query = static_cast<int>(row) % op.queries;
    token_ = op.query_offsets[sequence] + query;
    const int keys = op.key_offsets[sequence + 1] - op.key_offsets[sequence];
    if (token_ < op.query_offsets[sequence + 1])
      seen_ = op.causal ? std::min(keys, query + 1) : keys;
    if (op.window > 0) {
      first_seen_ = std::max(query + 1 - op.window, 0);
      seen_ = std::min(seen_, query + op.window);
    }
    first_bias_ = head_ * (2 * op.bias_centre + 1) + op.bias_centre - query;
  }

  [[nodiscard]] NLPTRAIN_PORTABLE bool sees(int key) const {
    return first_seen_ <= key && key < seen_;
  }
  [[nodiscard]] NLPTRAIN_PORTABLE bool sees_any() const { return first_seen_ < seen_; }
  [[nodiscard]] NLPTRAIN_PORTABLE const Array& scores() const { return scores_; }

  /// As `kernels::Dropout::for_head`.
  [[nodiscard]] NLPTRAIN_PORTABLE RowMask mask() const {
    Mask mask = op_.mask;
    mask.site = RandomKey(mask.site).with(head_).bits();
    return {mask, token_};
  }

  template <class Place>
  [[nodiscard]] NLPTRAIN_PORTABLE Floats<kLanes> load(const Place& at) const {
    auto [values] = at.load(scores_);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!sees(at.column + lane)) {
        values[lane] = kHidden;
      } else if (op_.bias != nullptr) {
        values[lane] += op_.scale * op_.bias[first_bias_ + at.column + lane];
      }
    }
    return values;
  }

  NLPTRAIN_PORTABLE void add_bias_grad(int key, float grad) const {
    if (op_.bias_grad != nullptr && sees(key)) add_to(op_.bias_grad + (first_bias_ + key), grad);
  }

 private:
  const AttentionWeights& op_;
  Array scores_;
  int head_;
  int token_ = 0;
  int first_seen_ = 0;
  int seen_ = 0;
  int first_bias_ = 0;
};

// With P the softmax and G the gradient through the dropout, the scores get P * (G - sum(P * G)).
template <class Team>
NLPTRAIN_PORTABLE void run(const AttentionWeights& op, const Team& team, std::int64_t block) {
  constexpr int kLanes = AttentionWeights::kLanes;
  const ScoreRow row(op, block);
  const Array grads = from(op.grads, block * op.keys);
  const Columns<kLanes> columns(op.keys, op.keys, op.scores, op.grads);
  if (!row.sees_any()) {
    for_each_place(team, columns, [&](const auto& at) {
      at.store({}, row.scores());
      at.store({}, grads);
    });
    return;
  }

  const RowMask kept = row.mask();
  float peak = ScoreRow::kHidden;
  for_each_place(team, columns, [&](const auto& at) {
    for (const float score : row.load(at).values) peak = std::max(peak, score);
  });
  peak = team.max(peak);

  // Gives the softmax's numerators, and G.
  const auto terms_at = [&](const auto& at) {
    std::array terms{row.load(at), at.load(grads)[0]};
    for (float& score : terms[0].values) score = quick_exp(score - peak);
    if (grads.data != nullptr) kept.apply(terms[1], at.column);
    return terms;
  };
  Floats<2> sums;
  for_each_place(team, columns, [&](const auto& at) {
    const auto [weights, grad] = terms_at(at);
    for (int lane = 0; lane < kLanes; ++lane) {
      sums[0] += weights[lane];
      sums[1] += weights[lane] * grad[lane];
    }
  });
  sums = team.sum(sums);
  const float normaliser = 1 / sums[0];

  for_each_place(team, columns, [&](const auto& at) {
    auto [weights, grad] = terms_at(at);
    for (int lane = 0; lane < kLanes; ++lane) {
      weights[lane] *= normaliser;
      grad[lane] = weights[lane] * (grad[lane] - sums[1] * normaliser) * op.scale;
      row.add_bias_grad(at.column + lane, grad[lane]);
    }
    kept.apply(weights, at.column);
    at.store(weights, row.scores());
    at.store(grad, grads);
  });
}

}  // namespace nlptrain::kernels::gpu
