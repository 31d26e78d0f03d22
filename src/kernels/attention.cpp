#include "nlptrain/kernels/attention.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cmath>
#include <new>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/copying-inl.h"
#include "kernels/small_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kQueryBlock = std::int64_t{8} * kTileRows;

constexpr std::int64_t whole_vectors(std::int64_t count) {
  return (count + kLanes - 1) / kLanes * kLanes;
}

// A zeroed scratch matrix whose rows are whole, aligned vectors.
class Scratch : public Matrix {
 public:
  Scratch(std::int64_t rows, std::int64_t columns) {
    stride = whole_vectors(columns);
    // Long rows a power of two apart would all fall in the same few cache sets.
    if (stride % 128 == 0) stride += 16;
    storage_ = hwy::AllocateAligned<float>(std::max<std::int64_t>(rows * stride, 1));
    if (!storage_) throw std::bad_alloc();
    data = storage_.get();
    std::fill_n(data, rows * stride, 0.0F);
  }

 private:
  hwy::AlignedFreeUniquePtr<float[]> storage_;  // NOLINT(modernize-avoid-c-arrays)
};

Scratch copy_of(ConstMatrix matrix, std::int64_t rows, std::int64_t width) {
  Scratch copy(rows, width);
  copy_rows(matrix, copy, rows, width);
  return copy;
}

Scratch transpose_of(ConstMatrix matrix, std::int64_t rows, std::int64_t width) {
  Scratch across(width, rows);
  transpose(matrix, across, rows, width);
  return across;
}

// The keys that a block of queries works on: from `first`, which starts a vector, to the last that
// any of them sees. Scores are counted from there.
struct KeyRange {
  KeyRange(const AttentionHead& of, std::int64_t first_query)
      : head(of),
        first(head.window > 0 ? std::min(earliest(first_query), head.keys) / kLanes * kLanes : 0) {}

  [[nodiscard]] std::int64_t earliest(std::int64_t query) const {
    return head.window > 0 ? std::max<std::int64_t>(query + 1 - head.window, 0) : 0;
  }
  [[nodiscard]] std::int64_t seen_by(std::int64_t query) const {
    if (head.causal) return std::min(head.keys, query + 1) - first;
    return (head.window > 0 ? std::min(head.keys, query + head.window) : head.keys) - first;
  }
  // Adds the bias, and hides the keys before the window.
  void adjust(std::int64_t query, float* scores) const {
    if (head.bias != nullptr) {
      for_each_vector(seen_by(query), [&](auto at) HWY_ATTR {
        add_to(at, at.load(head.bias + first - query), scores);
      });
    }
    std::fill_n(scores, std::min(earliest(query) - first, seen_by(query)), kLowest);
  }

  const AttentionHead& head;
  std::int64_t first;
};

void forward(const AttentionHead& head, Matrix output, float* log_sums) {
  const std::int64_t block = std::min(kQueryBlock, head.queries);
  const Scratch keys = transpose_of(head.key, head.keys, head.size);
  const Scratch values = copy_of(head.value, head.keys, head.size);
  const Scratch scores(block, head.keys);
  const Scratch mixed(block, head.size);
  const Scratch normalisers(1, block);

  for (std::int64_t first = 0; first < head.queries; first += block) {
    const std::int64_t rows = std::min(block, head.queries - first);
    const KeyRange range(head, first);
    const std::int64_t columns = range.seen_by(first + rows - 1);
    multiply({as_is(head.query.from(first)), keys.from(0, range.first), scores, rows, columns,
              head.size});

    for (std::int64_t r = 0; r < rows; ++r) {
      float* row = scores.row(r);
      const std::int64_t seen = range.seen_by(first + r);
      range.adjust(first + r, row);
      Vector largest = splat(kLowest);
      for_each_vector(seen, [&](auto at) HWY_ATTR {
        largest = hn::Max(largest, at.pad(at.load(row), kLowest));
      });
      const float peak = hn::ReduceMax(kFloats, largest);

      const RowDropout mask(head.dropout, first + r);
      Vector weights = splat(0);
      for_each_vector(seen, [&](auto at) HWY_ATTR {
        const Vector weight =
            at.pad(exponential(hn::Mul(hn::Sub(at.load(row), splat(peak)), splat(head.scale))), 0);
        weights = hn::Add(weights, weight);
        at.store(hn::Mul(weight, mask.factors(range.first + at.column)), row);
      });
      std::fill(row + seen, row + columns, 0.0F);
      const float denominator = seen > 0 ? sum_of_lanes(weights) : 1;
      normalisers.data[r] = 1 / denominator;
      log_sums[first + r] = peak * head.scale + std::log(denominator);
    }

    // Dividing the output rather than the weights saves a pass over the scores.
    multiply({as_is(scores), values.from(range.first), mixed, rows, head.size, columns});
    for (std::int64_t r = 0; r < rows; ++r) {
      for_each_vector(head.size, [&](auto at) HWY_ATTR {
        at.store(hn::Mul(at.load(mixed.row(r)), splat(normalisers.data[r])), output.row(first + r));
      });
    }
  }
}

// With P the softmax, M the dropout factors and G = (output_grad value') * M, the scores get
// P * (G - sum(P * G)), and that row sum equals output_grad . output.
void backward(const AttentionHead& head, const AttentionBackward& op) {
  const std::int64_t block = std::min(kQueryBlock, head.queries);
  const Scratch keys_across = transpose_of(head.key, head.keys, head.size);
  const Scratch values_across = transpose_of(head.value, head.keys, head.size);
  const Scratch keys = copy_of(head.key, head.keys, head.size);
  const Scratch queries(block, head.size);
  const Scratch output_grads(block, head.size);
  const Scratch weights(block, head.keys);
  const Scratch score_grads(block, head.keys);
  const Scratch query_grads(block, head.size);
  const Scratch key_grads(head.keys, head.size);
  const Scratch value_grads(head.keys, head.size);

  for (std::int64_t first = 0; first < head.queries; first += block) {
    const std::int64_t rows = std::min(block, head.queries - first);
    const KeyRange range(head, first);
    const std::int64_t columns = range.seen_by(first + rows - 1);
    copy_rows(head.query.from(first), queries, rows, head.size);
    copy_rows(op.output_grad.from(first), output_grads, rows, head.size);
    multiply({as_is(queries), keys_across.from(0, range.first), weights, rows, columns, head.size});
    multiply({as_is(output_grads), values_across.from(0, range.first), score_grads, rows, columns,
              head.size});

    for (std::int64_t r = 0; r < rows; ++r) {
      Vector products = splat(0);
      for_each_vector(head.size, [&](auto at) HWY_ATTR {
        products =
            hn::MulAdd(at.load(output_grads.row(r)), at.load(op.output.row(first + r)), products);
      });
      const Vector row_sum = splat(sum_of_lanes(products));
      const Vector log_sum = splat(op.log_sums[first + r]);
      const RowDropout mask(head.dropout, first + r);
      const std::int64_t seen = range.seen_by(first + r);
      float* weight = weights.row(r);
      float* grad = score_grads.row(r);
      range.adjust(first + r, weight);
      for_each_vector(seen, [&](auto at) HWY_ATTR {
        const Vector probability =
            exponential(at.pad(hn::MulSub(at.load(weight), splat(head.scale), log_sum), 0));
        const Vector factors = mask.factors(range.first + at.column);
        at.store(hn::Mul(probability, factors), weight);
        at.store(hn::Mul(hn::Mul(probability, splat(head.scale)),
                         hn::MulSub(at.load(grad), factors, row_sum)),
                 grad);
      });
      if (op.bias_grad != nullptr) {
        for_each_vector(seen, [&](auto at) HWY_ATTR {
          add_to(at, at.load(grad), op.bias_grad + range.first - (first + r));
        });
      }
      std::fill(weight + seen, weight + columns, 0.0F);
      std::fill(grad + seen, grad + columns, 0.0F);
    }

    multiply({transposed(weights), output_grads, value_grads.from(range.first), columns, head.size,
              rows, true});
    multiply({transposed(score_grads), queries, key_grads.from(range.first), columns, head.size,
              rows, true});
    multiply({as_is(score_grads), keys.from(range.first), query_grads, rows, head.size, columns});
    copy_rows(query_grads, op.query_grad.from(first), rows, head.size);
  }
  copy_rows(key_grads, op.key_grad, head.keys, head.size);
  copy_rows(value_grads, op.value_grad, head.keys, head.size);
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void attention_forward(const AttentionHead& head, Matrix output, float* log_sums) {
  HWY_DYNAMIC_DISPATCH(forward)(head, output, log_sums);
}

void attention_backward(const AttentionHead& head, const AttentionBackward& op) {
  HWY_DYNAMIC_DISPATCH(backward)(head, op);
}

}  // namespace nlptrain::kernels
#endif
