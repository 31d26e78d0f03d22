#include <ATen/ops/arange.h>
#include <ATen/ops/bmm.h>

#include <algorithm>

#include "../autograd.h"
#include "batches.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/offset_bias.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

namespace kernel = kernels::gpu;

// Tensor cores want multiples of 8.
std::int64_t padded_length(const data::Packed& batch, std::int64_t sequence) {
  constexpr std::int64_t kMultiple = 8;
  const std::int64_t length = batch.has_fixed_shape() ? batch.longest() : batch.length(sequence);
  return divide_rounding_up(length, kMultiple) * kMultiple;
}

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
                   std::max(group.queries, padded_length(*attention.queries, sequence)),
                   std::max(group.keys, padded_length(*attention.keys, sequence))};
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

// One node of autograd's graph. The backward pass works the weights out again, so only one group's
// exist at a time. Padded tensors are [parts, sequences * heads, length, head size].
class PaddedAttention {
 public:
  PaddedAttention(Tensors matrices, const Attention& attention)
      : matrices_(std::move(matrices)),
        attention_(attention),
        width_(attention.width()),
        head_size_(attention.head_size),
        groups_(group_sequences(attention)),
        query_offsets_(offsets_of(*attention.queries, matrices_[0].device())),
        key_offsets_(offsets_of(*attention.keys, matrices_[0].device())),
        dropout_(attention.dropout, matrices_[0].device()),
        bias_(attention) {}

  [[nodiscard]] at::Tensor output() const {
    const at::Tensor result = matrices_[0].new_empty({matrices_[0].size(0), width_});
    for (const Group& group : groups_) {
      const Tensors projections = parts_of(pad_all(group));
      const at::Tensor weights = weights_of(group, projections);
      move(group, Side::kQueries, result, weights.bmm(projections[2]), /*pads=*/false);
    }
    return result;
  }

  Tensors operator()(const Tensors& grads) const {
    const at::Tensor output_grad = grads[0].contiguous();
    Tensors matrix_grads;
    for (const at::Tensor& matrix : matrices_) matrix_grads.push_back(fresh_like(matrix));
    const at::Tensor bias_grad = is_trained(attention_.bias.table)
                                     ? bias_.values().new_zeros(bias_.values().sizes())
                                     : at::Tensor();
    for (const Group& group : groups_) {
      const Tensors padded_grads = gradients_in(group, output_grad, bias_grad);
      for (std::size_t i = 0; i < matrices_.size(); ++i)
        move(group, side_of(i), matrix_grads[i], padded_grads[i], /*pads=*/false);
    }
    if (bias_grad.defined()) bias_.add_gradient(bias_grad);
    return matrix_grads;
  }

 private:
  enum class Side : std::uint8_t { kQueries, kKeys };

  static Side side_of(std::size_t matrix) { return matrix == 0 ? Side::kQueries : Side::kKeys; }

  // Queries, keys and values.
  static Tensors parts_of(const Tensors& padded) {
    Tensors parts;
    for (const at::Tensor& matrix : padded) {
      for (const at::Tensor& part : matrix.unbind(0)) parts.push_back(part);
    }
    return parts;
  }

  [[nodiscard]] const std::int32_t* offsets_in(const Group& group, Side side) const {
    return pointer_to<const std::int32_t>(side == Side::kQueries ? query_offsets_ : key_offsets_) +
           group.begin;
  }

  void move(const Group& group, Side side, const at::Tensor& packed, const at::Tensor& padded,
            bool pads) const {
    const std::int64_t parts = packed.size(1) / width_;
    const std::int64_t length = padded.size(-2);
    launch(kernel::MoveHeads{.packed = array_of(packed),
                             .padded = array_of(padded),
                             .pads = pads,
                             .offsets = offsets_in(group, side),
                             .parts = static_cast<int>(parts),
                             .sequences = static_cast<int>(group.sequences()),
                             .heads = static_cast<int>(attention_.heads),
                             .length = static_cast<int>(length),
                             .size = static_cast<int>(head_size_)},
           {parts * group.sequences() * attention_.heads, length * head_size_});
  }

  [[nodiscard]] at::Tensor pad(const Group& group, Side side, const at::Tensor& packed) const {
    const at::Tensor padded =
        packed.new_empty({packed.size(1) / width_, group.sequences() * attention_.heads,
                          side == Side::kQueries ? group.queries : group.keys, head_size_});
    move(group, side, packed, padded, /*pads=*/true);
    return padded;
  }

  [[nodiscard]] Tensors pad_all(const Group& group) const {
    Tensors padded;
    for (std::size_t i = 0; i < matrices_.size(); ++i)
      padded.push_back(pad(group, side_of(i), matrices_[i]));
    return padded;
  }

  // Given the weights' gradients, it makes them the scores'.
  [[nodiscard]] at::Tensor weights_of(const Group& group, const Tensors& projections,
                                      const at::Tensor& grads = {},
                                      const at::Tensor& bias_grad = {}) const {
    const float scale = attention_.scale();
    // Scaled within the product, before 16 bits could overflow.
    const at::Tensor scores = projections[0]
                                  .new_empty({projections[0].size(0), group.queries, group.keys})
                                  .baddbmm_(projections[0], projections[1].mT(), 0, scale);
    launch(kernel::AttentionWeights{.scores = array_of(scores),
                                    .grads = array_of(grads),
                                    .query_offsets = offsets_in(group, Side::kQueries),
                                    .key_offsets = offsets_in(group, Side::kKeys),
                                    .heads = static_cast<int>(attention_.heads),
                                    .queries = static_cast<int>(group.queries),
                                    .keys = static_cast<int>(group.keys),
                                    .scale = scale,
                                    .causal = attention_.causal,
                                    .window = static_cast<int>(attention_.window),
                                    .mask = dropout_.mask(),
                                    .bias = pointer_to<const float>(bias_.values()),
                                    .bias_grad = pointer_to<float>(bias_grad),
                                    .bias_centre = static_cast<int>(bias_.centre())},
           {scores.size(0) * group.queries, group.keys});
    return scores;
  }

  // In the place of the kernel's atomic additions.
  void add_by_offset(const Group& group, const at::Tensor& score_grads,
                     const at::Tensor& bias_grad) const {
    const auto places = [&](std::int64_t count) {
      return at::arange(count, bias_grad.options().dtype(at::kLong));
    };
    const at::Tensor offsets = places(group.keys).sub(places(group.queries).unsqueeze(1));
    // Padding may be further off than any token, and has no gradient.
    bias_grad.index_add_(
        1, offsets.flatten().add(bias_.centre()).clamp(0, 2 * bias_.centre()),
        score_grads.view({-1, attention_.heads, offsets.numel()}).to(at::kFloat).sum(0));
  }

  // Of each matrix, padded.
  [[nodiscard]] Tensors gradients_in(const Group& group, const at::Tensor& output_grad,
                                     const at::Tensor& bias_grad) const {
    Tensors padded = pad_all(group);
    const Tensors projections = parts_of(padded);
    for (at::Tensor& matrix : padded) matrix = fresh_like(matrix);
    Tensors results = parts_of(padded);
    const at::Tensor incoming = pad(group, Side::kQueries, output_grad)[0];
    const at::Tensor grads = incoming.bmm(projections[2].mT());
    const bool adds_in_order = bias_grad.defined() && is_deterministic();
    const at::Tensor weights =
        weights_of(group, projections, grads, adds_in_order ? at::Tensor() : bias_grad);
    if (adds_in_order) add_by_offset(group, grads, bias_grad);
    at::bmm_out(results[0], grads, projections[1]);
    at::bmm_out(results[1], grads.mT(), projections[0]);
    at::bmm_out(results[2], weights.mT(), incoming);
    return padded;
  }

  Tensors matrices_;
  Attention attention_;
  std::int64_t width_;
  std::int64_t head_size_;
  std::vector<Group> groups_;
  at::Tensor query_offsets_;
  at::Tensor key_offsets_;
  DeviceDropout dropout_;
  OffsetBias bias_;
};

}  // namespace

at::Tensor padded_attention(const Tensors& matrices, const Attention& attention) {
  if (attention.queries->tokens() == 0 || attention.keys->tokens() == 0)
    return matrices[0].narrow(1, 0, attention.width()).mul(0);
  if (attention.kv_heads < attention.heads) {
    const at::Tensor keys_values =
        matrices.back()
            .slice(1, -attention.kv_width())
            .unflatten(1, {2 * attention.kv_heads, 1, attention.head_size})
            .expand({-1, -1, attention.heads / attention.kv_heads, -1});
    Attention ungrouped = attention;
    ungrouped.kv_heads = attention.heads;
    return padded_attention({matrices[0].slice(1, 0, attention.width()).contiguous(),
                             keys_values.flatten(1).contiguous()},
                            ungrouped);
  }
  const PaddedAttention padded(matrices, attention);
  return with_backward({untracked([&] { return padded.output(); })}, matrices,
                       {attention.bias.table}, padded)[0];
}

}  // namespace nlptrain::ops::gpu
