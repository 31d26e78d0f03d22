// Variable-length flash attention, and the choice between it and padded attention.

#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>
#include <cmath>

#include "../autograd.h"
#include "batches.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

// 0 if there is no sequence or one is empty.
std::int64_t longest_unless_any_is_empty(const data::Packed& batch) {
  std::int64_t longest = 0;
  for (std::int64_t sequence = 0; sequence < batch.sequences(); ++sequence) {
    if (batch.length(sequence) == 0) return 0;
    longest = std::max(longest, batch.length(sequence));
  }
  return longest;
}

bool suits_flash(const Attention& attention, std::int64_t head_size) {
  // Above this, some GPUs lack the shared memory for the backward pass.
  constexpr std::int64_t kLargestHead = 192;
  const std::optional<Gpu>& gpu = current_gpu();
  // Flash attention aligns a causal mask with the last key, and we with the first.
  const bool same_mask = !attention.causal || attention.queries->offsets == attention.keys->offsets;
  return gpu && gpu->config.flash_attention && gpu->properties.is_ampere_or_later() &&
         activation_type() != at::kFloat && head_size <= kLargestHead && same_mask &&
         longest_unless_any_is_empty(*attention.queries) > 0 &&
         longest_unless_any_is_empty(*attention.keys) > 0;
}

at::Tensor flash_attention(Tensors projections, const Attention& attention) {
  constexpr std::int64_t kHeadMultiple = 8;
  const std::int64_t size = projections[0].size(2);
  // Zeros change no score, and their columns of the output are cut off.
  const std::int64_t padding = (kHeadMultiple - size % kHeadMultiple) % kHeadMultiple;
  if (padding > 0) {
    for (at::Tensor& projection : projections)
      projection = at::constant_pad_nd(projection, {0, padding});
  }
  // Its dropout cannot take our keys. Seeded by the site and the slice's first example, it at least
  // draws the same masks when a layer is recomputed or a run resumed.
  const kernels::Dropout mask = attention.dropout.mask();
  if (mask.active()) gpu_backend()->seed(mask.key(0).bits());

  const at::Device device = projections[0].device();
  const at::Tensor output = std::get<0>(at::_flash_attention_forward(
      projections[0], projections[1], projections[2], offsets_of(*attention.queries, device),
      offsets_of(*attention.keys, device), longest_unless_any_is_empty(*attention.queries),
      longest_unless_any_is_empty(*attention.keys), mask.rate, attention.causal,
      /*return_debug_mask=*/false, std::optional(1 / std::sqrt(static_cast<double>(size)))));
  return padding > 0 ? output.narrow(2, 0, size) : output;
}

at::Tensor attend(const Tensors& projections, const Attention& attention) {
  return (suits_flash(attention, projections[0].size(2)) ? flash_attention(projections, attention)
                                                         : padded_attention(projections, attention))
      .flatten(1);
}

// The `count` matrices that lie side by side in `matrix`, each as [tokens, heads, head size].
Tensors by_head(const at::Tensor& matrix, std::int64_t count, std::int64_t heads) {
  const at::Tensor parts =
      matrix.to(activation_type())
          .contiguous()
          .view({matrix.size(0), count, heads, matrix.size(1) / count / heads});
  return count == 1 ? Tensors{parts.squeeze(1)} : parts.unbind(1);
}

}  // namespace

at::Tensor self_attention(const at::Tensor& projected, const Attention& attention) {
  return attend(by_head(projected, 3, attention.heads), attention);
}

at::Tensor cross_attention(const at::Tensor& queries, const at::Tensor& keys_values,
                           const Attention& attention) {
  const Tensors seen = by_head(keys_values, 2, attention.heads);
  return attend({by_head(queries, 1, attention.heads)[0], seen[0], seen[1]}, attention);
}

}  // namespace nlptrain::ops::gpu
