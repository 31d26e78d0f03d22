#pragma once

#include <cmath>

#include "kernels/gpu/row_mask.h"

namespace nlptrain::kernels::gpu {

/// One head of one sequence. Its scores lie in the scratch memory as [key, query], so that threads
/// with neighbouring queries read neighbouring scores.
class ShortHead {
 public:
  static constexpr int kLanes = ShortAttention::kLanes;
  static constexpr int kTile = 4;

  /// A token's row of one head.
  struct HeadRows {
    Array first;
    int stride;
    [[nodiscard]] NLPTRAIN_PORTABLE Array operator[](int token) const {
      return from(first, std::int64_t{token} * stride);
    }
  };

  NLPTRAIN_PORTABLE ShortHead(const ShortAttention& op, std::int64_t block)
      : op_(op),
        head_(static_cast<int>(block % op.heads)),
        first_token_(op.offsets[block / op.heads]),
        length_(op.offsets[block / op.heads + 1] - first_token_),
        scratch_(op.scratch + block * 2 * op.longest * op.longest) {}

  /// Part `part` of a matrix that has `parts` side by side.
  [[nodiscard]] NLPTRAIN_PORTABLE HeadRows rows(const Array& matrix, int part, int parts) const {
    const std::int64_t start = (std::int64_t{first_token_} * parts + part) * op_.heads + head_;
    return {from(matrix, start * op_.size), parts * op_.heads * op_.size};
  }
  [[nodiscard]] NLPTRAIN_PORTABLE float* weights() const { return scratch_; }
  [[nodiscard]] NLPTRAIN_PORTABLE float* grads() const {
    return scratch_ + std::int64_t{length_} * length_;
  }

  /// scores[key, query] = queries[query] . keys[key]
  template <class Team>
  NLPTRAIN_PORTABLE void dot_all(const Team& team, const HeadRows& queries, const HeadRows& keys,
                                 float* scores) const {
    for (int tile = team.thread(); tile < tiles() * tiles(); tile += team.threads()) {
      const int query = tile % tiles() * kTile;
      const int key = tile / tiles() * kTile;
      std::array<Floats<kTile>, kTile> sums{};
      for (int column = 0; column < op_.size; column += kLanes)
        add_dots(tile_of(queries, query, column), tile_of(keys, key, column), sums);
      NLPTRAIN_UNROLL
      for (int i = 0; i < kTile * kTile; ++i) {
        const int k = key + i / kTile;
        const int q = query + i % kTile;
        if (k < length_ && q < length_) scores[k * length_ + q] = sums[i / kTile][i % kTile];
      }
    }
  }

  /// Each query's, or key's, result is the rows of all on the other side, weighted by `scores`.
  template <class Team>
  NLPTRAIN_PORTABLE void mix(const Team& team, const float* scores, bool is_for_queries,
                             const HeadRows& mixed, const HeadRows& results) const {
    const int own_stride = is_for_queries ? 1 : length_;
    const int other_stride = is_for_queries ? length_ : 1;
    const int places = op_.size / kLanes;
    for (int tile = team.thread(); tile < tiles() * places; tile += team.threads()) {
      const int own = tile / places * kTile;
      const WholePlace<kLanes> at{tile % places * kLanes};
      std::array<Floats<kLanes>, kTile> sums{};
      for (int other = 0; other < length_; ++other) {
        const auto [values] = at.load(mixed[other]);
        NLPTRAIN_UNROLL
        for (int i = 0; i < kTile; ++i) {
          const float weight = scores[within(own + i) * own_stride + other * other_stride];
          for (int lane = 0; lane < kLanes; ++lane) sums[i][lane] += weight * values[lane];
        }
      }
      NLPTRAIN_UNROLL
      for (int i = 0; i < kTile; ++i) {
        if (own + i < length_) at.store(sums[i], results[own + i]);
      }
    }
  }

  /// Turns scores into weights, and in the backward pass the weights' gradients into the scores'.
  template <class Team>
  NLPTRAIN_PORTABLE void weigh(const Team& team, bool is_backward) const {
    for (int query = team.thread(); query < length_; query += team.threads())
      weigh_query(query, is_backward);
  }

  /// The gradient of the bias at each offset is the sum of one diagonal.
  template <class Team>
  NLPTRAIN_PORTABLE void sum_diagonals(const Team& team, float* by_offset) const {
    for (int place = team.thread(); place <= 2 * op_.longest; place += team.threads()) {
      const int offset = place - op_.longest;
      float sum = 0;
      for (int query = std::max(-offset, 0); query < length_ - std::max(offset, 0); ++query)
        sum += grads()[(query + offset) * length_ + query];
      by_offset[place] = sum;
    }
  }

 private:
  using Tile = std::array<Floats<kLanes>, kTile>;

  [[nodiscard]] NLPTRAIN_PORTABLE int tiles() const { return (length_ + kTile - 1) / kTile; }
  [[nodiscard]] NLPTRAIN_PORTABLE int within(int token) const {
    return std::min(token, length_ - 1);
  }

  [[nodiscard]] NLPTRAIN_PORTABLE Tile tile_of(const HeadRows& rows, int token, int column) const {
    return WholePlace<kLanes>{column}.load(rows[token], rows[within(token + 1)],
                                           rows[within(token + 2)], rows[within(token + 3)]);
  }

  NLPTRAIN_PORTABLE static void add_dots(const Tile& queries, const Tile& keys,
                                         std::array<Floats<kTile>, kTile>& sums) {
    NLPTRAIN_UNROLL
    for (int i = 0; i < kTile * kTile; ++i) {
      for (int lane = 0; lane < kLanes; ++lane)
        sums[i / kTile][i % kTile] += keys[i / kTile][lane] * queries[i % kTile][lane];
    }
  }

  // With P the softmax and G the gradient through the dropout, the scores get P * (G - sum(P * G)).
  NLPTRAIN_PORTABLE void weigh_query(int query, bool is_backward) const {
    float* weight = weights() + query;
    float* grad = grads() + query;
    const int seen = op_.causal ? query + 1 : length_;
    const float* bias = op_.bias + (head_ * (2 * op_.longest + 1) + op_.longest - query);
    Mask of_head = op_.mask;
    of_head.site = RandomKey(of_head.site).with(head_).bits();
    const RowMask mask(of_head, first_token_ + query);
    const auto kept = [&](int key) {
      Floats<1> factor{1.0F};
      mask.apply(factor, key);
      return factor[0];
    };

    float peak = std::numeric_limits<float>::lowest();
    for (int key = 0; key < seen; ++key) {
      const int at = key * length_;
      peak = std::max(peak, weight[at] += bias[key]);
    }
    float mass = 0;
    float pull = 0;
    for (int key = 0; key < seen; ++key) {
      const int at = key * length_;
      mass += weight[at] = quick_exp((weight[at] - peak) * op_.scale);
      if (is_backward) pull += weight[at] * (grad[at] *= kept(key));
    }
    const float normaliser = 1 / mass;
    for (int key = 0; key < length_; ++key) {
      const int at = key * length_;
      const float share = key < seen ? weight[at] * normaliser : 0;
      if (is_backward)
        grad[at] = key < seen ? share * (grad[at] - pull * normaliser) * op_.scale : 0;
      weight[at] = share * kept(key);
    }
  }

  const ShortAttention& op_;
  int head_;
  int first_token_;
  int length_;
  float* scratch_;
};

template <class Team>
NLPTRAIN_PORTABLE void run(const ShortAttention& op, const Team& team, std::int64_t block) {
  const ShortHead head(op, block);
  const bool is_backward = op.output_grad.data != nullptr;
  const auto queries = head.rows(op.projected, 0, 3);
  const auto keys = head.rows(op.projected, 1, 3);
  const auto values = head.rows(op.projected, 2, 3);
  const auto output_grad = head.rows(op.output_grad, 0, 1);
  head.dot_all(team, queries, keys, head.weights());
  if (is_backward) head.dot_all(team, output_grad, values, head.grads());
  team.meet();
  head.weigh(team, is_backward);
  team.meet();
  if (!is_backward) {
    head.mix(team, head.weights(), /*is_for_queries=*/true, values, head.rows(op.result, 0, 1));
    return;
  }
  head.mix(team, head.grads(), /*is_for_queries=*/true, keys, head.rows(op.result, 0, 3));
  head.mix(team, head.grads(), /*is_for_queries=*/false, queries, head.rows(op.result, 1, 3));
  head.mix(team, head.weights(), /*is_for_queries=*/false, output_grad, head.rows(op.result, 2, 3));
  if (op.bias_grads != nullptr)
    head.sum_diagonals(team, op.bias_grads + block * (2 * op.longest + 1));
}

}  // namespace nlptrain::kernels::gpu
