// Variable-length flash attention, and the choice between it and the other methods.

#include <ATen/ops/_flash_attention_backward.h>
#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>

#include "../autograd.h"
#include "batches.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/tensors.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

bool has_no_empty_sequence(const data::Packed& batch) {
  return batch.sequences() > 0 && std::ranges::adjacent_find(batch.offsets) == batch.offsets.end();
}

bool suits_flash(const Attention& attention) {
  // Above this, some GPUs lack the shared memory for the backward pass.
  constexpr std::int64_t kLargestHead = 192;
  const std::optional<Gpu>& gpu = current_gpu();
  // Flash attention aligns a causal mask with the last key, and we with the first.
  const bool same_mask = (!attention.causal && attention.window == 0) ||
                         attention.queries->offsets == attention.keys->offsets;
  return gpu && gpu->config.flash_attention && gpu->properties.is_ampere_or_later() &&
         activation_type() != at::kFloat && attention.head_size <= kLargestHead && same_mask &&
         !attention.bias.table.defined() && has_no_empty_sequence(*attention.queries) &&
         has_no_empty_sequence(*attention.keys);
}

// Queries, keys and values, each as [tokens, heads, head size], from the one or two matrices in
// which they lie side by side.
Tensors by_head(const Tensors& matrices, const AttentionSpec& spec) {
  const at::Tensor last = matrices.back().unflatten(1, {-1, spec.head_size});
  if (matrices.size() == 1)
    return last.split_with_sizes({spec.heads, spec.kv_heads, spec.kv_heads}, 1);
  return {matrices[0].unflatten(1, {-1, spec.head_size}), last.slice(1, 0, spec.kv_heads),
          last.slice(1, spec.kv_heads)};
}

// One node of autograd's graph, since one for each view would cost the host more than the launches.
class Flash {
 public:
  Flash(const Tensors& matrices, const Attention& attention)
      : is_self_(matrices.size() == 1),
        causal_(attention.causal),
        head_size_(attention.head_size),
        scale_(attention.scale()),
        projections_(by_head(matrices, attention)),
        query_offsets_(offsets_of(*attention.queries, matrices[0].device())),
        key_offsets_(offsets_of(*attention.keys, matrices[0].device())),
        most_queries_(attention.queries->longest()),
        most_keys_(attention.keys->longest()) {
    for (at::Tensor& projection : projections_) projection = padded(projection);
    // Its dropout cannot take our keys. Seeded by the site and the slice's first example, it at
    // least draws the same masks when a layer is recomputed or a run resumed.
    const kernels::Dropout mask = attention.dropout.mask();
    if (mask.active() && !attention.queries->has_fixed_shape())
      gpu_backend()->seed(mask.key(0).bits());
    rate_ = mask.rate;
    if (attention.window > 0) {
      keys_before_ = attention.window - 1;
      keys_after_ = causal_ ? 0 : attention.window - 1;
    }
    std::tie(output_, log_masses_, seed_, seed_offset_, std::ignore) = at::_flash_attention_forward(
        projections_[0], projections_[1], projections_[2], query_offsets_, key_offsets_,
        most_queries_, most_keys_, rate_, causal_, /*return_debug_mask=*/false, scale_,
        keys_before_, keys_after_);
  }

  [[nodiscard]] at::Tensor output() const { return unpadded(output_).flatten(1); }

  Tensors operator()(const Tensors& grads) const {
    const at::Tensor output_grad = padded(grads[0].contiguous().unflatten(1, {-1, head_size_}));
    const auto [queries, keys, values] = at::_flash_attention_backward(
        output_grad, projections_[0], projections_[1], projections_[2], output_, log_masses_,
        query_offsets_, key_offsets_, most_queries_, most_keys_, rate_, causal_, seed_,
        seed_offset_, scale_, keys_before_, keys_after_);
    const auto side_by_side = [&](at::TensorList parts) {
      return unpadded(parts.size() == 1 ? parts[0] : at::cat(parts, 1)).flatten(1);
    };
    if (is_self_) return {side_by_side({queries, keys, values})};
    return {side_by_side({queries}), side_by_side({keys, values})};
  }

 private:
  // Zeros change no score, and their columns of the output are cut off.
  [[nodiscard]] at::Tensor padded(const at::Tensor& heads) const {
    constexpr std::int64_t kMultiple = 8;
    const std::int64_t spare = head_size_ % kMultiple;
    return spare == 0 ? heads : at::constant_pad_nd(heads, {0, kMultiple - spare});
  }
  [[nodiscard]] at::Tensor unpadded(const at::Tensor& heads) const {
    return heads.size(2) == head_size_ ? heads : heads.narrow(2, 0, head_size_);
  }

  bool is_self_;
  bool causal_;
  std::int64_t head_size_;
  std::optional<double> scale_;
  Tensors projections_;
  at::Tensor query_offsets_;
  at::Tensor key_offsets_;
  std::int64_t most_queries_;
  std::int64_t most_keys_;
  std::optional<std::int64_t> keys_before_;
  std::optional<std::int64_t> keys_after_;
  double rate_ = 0;
  at::Tensor output_;
  at::Tensor log_masses_;
  at::Tensor seed_;
  at::Tensor seed_offset_;
};

// Padded attention works out every score, seen or not. So a long sequence goes through a local
// layer in stretches, each with the tokens that its ends can see, which keeps the cost linear.
class Stretches {
 public:
  // Dropout masks and biases depend on where a key is in its sequence.
  static bool suit(const Attention& attention) {
    return attention.window > 0 && attention.queries == attention.keys &&
           !attention.queries->has_fixed_shape() && !attention.dropout.mask().active() &&
           !attention.bias.table.defined() &&
           attention.queries->longest() > 2 * length_for(attention);
  }

  explicit Stretches(const Attention& attention) : attention_(attention) {
    const data::Packed& batch = *attention.queries;
    const auto stretches = std::make_shared<data::Packed>();
    const std::int64_t reach = attention.window - 1;
    for (std::int64_t s = 0; s < batch.sequences(); ++s) {
      const std::int64_t last = batch.offsets[s + 1];
      for (std::int64_t begin = batch.offsets[s]; begin < last; begin += length_for(attention)) {
        const std::int64_t end = std::min(begin + length_for(attention), last);
        const std::int64_t seen_end = attention.causal ? end : std::min(end + reach, last);
        for (std::int64_t row = std::max(begin - reach, batch.offsets[s]); row < seen_end; ++row) {
          if (row >= begin && row < end) own_rows_.push_back(std::ssize(read_rows_));
          read_rows_.push_back(row);
        }
        stretches->offsets.push_back(std::ssize(read_rows_));
      }
    }
    attention_.queries = attention_.keys = stretches;
    attention_.dropout = {};
  }

  at::Tensor operator()(const at::Tensor& projected) const {
    const at::Tensor read = projected.index_select(0, index_tensor(read_rows_, projected));
    return padded_attention({read}, attention_).index_select(0, index_tensor(own_rows_, projected));
  }

 private:
  static std::int64_t length_for(const Attention& attention) {
    constexpr std::int64_t kShortest = 256;
    return std::max(4 * attention.window, kShortest);
  }

  Attention attention_;
  std::vector<std::int64_t> read_rows_;
  std::vector<std::int64_t> own_rows_;
};

}  // namespace

at::Tensor attend(Tensors matrices, const Attention& attention) {
  using enum AttentionMethod;
  const bool is_self = matrices.size() == 1;
  const AttentionMethod otherwise = is_self && suits_short_attention(attention) ? kShort : kPadded;
  const AttentionMethod method = suits_flash(attention) ? kFlash : otherwise;
  test_attention(attention, is_self, method);
  return attend_by(method, std::move(matrices), attention);
}

at::Tensor attend_by(AttentionMethod method, Tensors matrices, const Attention& attention) {
  for (at::Tensor& matrix : matrices) matrix = matrix.to(activation_type()).contiguous();
  if (method == AttentionMethod::kShort) return short_attention(matrices[0], attention);
  if (method == AttentionMethod::kPadded) {
    return matrices.size() == 1 && Stretches::suit(attention)
               ? Stretches(attention)(matrices[0])
               : padded_attention(matrices, attention);
  }
  const Flash flash = untracked([&] { return Flash(matrices, attention); });
  return with_backward({flash.output()}, matrices, {}, flash)[0];
}

}  // namespace nlptrain::ops::gpu
