#include "nlptrain/kernels/attention.h"

#include "autograd.h"
#include "gpu/operations.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/offset_bias.h"
#include "nlptrain/ops/reference.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops {
namespace {

// One head of one sequence: the unit of work of a thread.
struct HeadPlace {
  std::int64_t sequence;
  std::int64_t head;
  std::int64_t first_query;
  std::int64_t first_key;
  std::int64_t column;
};

template <class Float>
kernels::Strided<Float> corner(const at::Tensor& matrix, std::int64_t row, std::int64_t column) {
  return {matrix.data_ptr<float>() + row * matrix.size(1) + column, matrix.size(1)};
}

// Queries are the first columns of one dense matrix. Keys and values are the last columns of
// another, or of the same.
class FusedAttention {
 public:
  FusedAttention(at::Tensor queries, at::Tensor keys_values, Attention attention)
      : queries_(std::move(queries)),
        keys_values_(std::move(keys_values)),
        attention_(std::move(attention)),
        bias_(attention_),
        width_(attention_.width()),
        key_column_(keys_values_.size(1) - attention_.kv_width()),
        output_(queries_.new_empty({queries_.size(0), width_})),
        log_sums_(queries_.new_empty({attention_.heads, queries_.size(0)})) {}

  [[nodiscard]] at::Tensor run() const {
    for_each_head([&](const kernels::AttentionHead& head, const HeadPlace& at) {
      kernels::attention_forward(head, corner<float>(output_, at.first_query, at.column),
                                 corner<float>(log_sums_, at.head, at.first_query).data);
    });
    const Tensors inputs =
        is_self_attention() ? Tensors{queries_} : Tensors{queries_, keys_values_};
    return with_backward({output_}, inputs, {attention_.bias.table}, *this)[0];
  }

  // The backward pass.
  Tensors operator()(const Tensors& grads) const {
    const at::Tensor output_grad = grads[0].contiguous();
    const at::Tensor query_grad = queries_.new_empty(queries_.sizes());
    const at::Tensor key_value_grad =
        is_self_attention() ? query_grad : keys_values_.new_empty(keys_values_.sizes());
    // Heads that share keys each write their own gradients, which are summed afterwards.
    const std::int64_t sharing = attention_.heads / attention_.kv_heads;
    const at::Tensor by_head =
        sharing > 1 ? keys_values_.new_empty({keys_values_.size(0), 2 * width_}) : key_value_grad;
    const std::int64_t first_column = by_head.size(1) - 2 * width_;
    // One for each sequence, so that threads share no sums.
    at::Tensor bias_grads;
    if (is_trained(attention_.bias.table)) {
      bias_grads = queries_.new_zeros(
          {attention_.queries->sequences() * attention_.heads, bias_.values().size(1)});
    }
    for_each_head([&](const kernels::AttentionHead& head, const HeadPlace& at) {
      kernels::attention_backward(
          head,
          {.output = corner<const float>(output_, at.first_query, at.column),
           .output_grad = corner<const float>(output_grad, at.first_query, at.column),
           .log_sums = corner<const float>(log_sums_, at.head, at.first_query).data,
           .query_grad = corner<float>(query_grad, at.first_query, at.column),
           .key_grad = corner<float>(by_head, at.first_key, first_column + at.column),
           .value_grad = corner<float>(by_head, at.first_key, first_column + width_ + at.column),
           .bias_grad = offset_zero(bias_grads, at.sequence * attention_.heads + at.head)});
    });
    if (sharing > 1) {
      key_value_grad.slice(1, key_column_)
          .copy_(by_head.unflatten(1, {2 * attention_.kv_heads, sharing, attention_.head_size})
                     .sum(2)
                     .flatten(1));
    }
    if (bias_grads.defined()) {
      bias_.add_gradient(
          bias_grads.unflatten(0, {attention_.queries->sequences(), attention_.heads}).sum(0));
    }
    return {query_grad, key_value_grad};
  }

 private:
  [[nodiscard]] bool is_self_attention() const { return queries_.is_same(keys_values_); }

  [[nodiscard]] float* offset_zero(const at::Tensor& by_offset, std::int64_t row) const {
    return by_offset.defined() ? corner<float>(by_offset, row, bias_.centre()).data : nullptr;
  }

  void for_each_head(
      const std::function<void(const kernels::AttentionHead&, const HeadPlace&)>& work) const {
    const std::int64_t size = attention_.head_size;
    parallel_each(attention_.queries->sequences() * attention_.heads, [&](std::int64_t item) {
      const std::int64_t sequence = item / attention_.heads;
      const std::int64_t head = item % attention_.heads;
      const HeadPlace at{sequence, head, attention_.queries->offsets[sequence],
                         attention_.keys->offsets[sequence], head * size};
      const std::int64_t keys =
          key_column_ + head / (attention_.heads / attention_.kv_heads) * size;
      work({.query = corner<const float>(queries_, at.first_query, at.column),
            .key = corner<const float>(keys_values_, at.first_key, keys),
            .value =
                corner<const float>(keys_values_, at.first_key, keys + attention_.kv_width() / 2),
            .queries = attention_.queries->length(sequence),
            .keys = attention_.keys->length(sequence),
            .size = size,
            .scale = attention_.scale(),
            .causal = attention_.causal,
            .window = attention_.window,
            .dropout = attention_.dropout.mask().for_head(head, at.first_query),
            .bias = offset_zero(bias_.values(), head)},
           at);
    });
  }

  at::Tensor queries_;
  at::Tensor keys_values_;
  Attention attention_;
  OffsetBias bias_;
  std::int64_t width_;
  std::int64_t key_column_;
  at::Tensor output_;
  at::Tensor log_sums_;
};

}  // namespace

at::Tensor self_attention(const at::Tensor& projected, const Attention& attention) {
  if (!projected.is_cpu()) return gpu::attend({projected}, attention);
  if (!is_fusable(projected)) return reference::self_attention(projected, attention);
  const at::Tensor dense = projected.contiguous();
  return FusedAttention(dense, dense, attention).run();
}

at::Tensor cross_attention(const at::Tensor& queries, const at::Tensor& keys_values,
                           const Attention& attention) {
  if (!queries.is_cpu()) return gpu::attend({queries, keys_values}, attention);
  if (!is_fusable(queries)) return reference::cross_attention(queries, keys_values, attention);
  return FusedAttention(queries.contiguous(), keys_values.contiguous(), attention).run();
}

}  // namespace nlptrain::ops
