// T5's self-attention on sentences, which flash attention cannot do for its bias.

#include "../autograd.h"
#include "batches.h"
#include "nlptrain/ops/offset_bias.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

// One node of autograd's graph. The backward pass works the weights out again.
class ShortAttention {
 public:
  ShortAttention(at::Tensor projected, const Attention& attention)
      : projected_(std::move(projected)),
        attention_(attention),
        offsets_(offsets_of(*attention.queries, projected_.device())),
        dropout_(attention.dropout, projected_.device()),
        bias_(attention) {}

  [[nodiscard]] at::Tensor output() const {
    const at::Tensor result = projected_.new_empty({projected_.size(0), attention_.width()});
    run({}, result, {});
    return result;
  }

  Tensors operator()(const Tensors& grads) const {
    const at::Tensor projected_grad = fresh_like(projected_);
    const at::Tensor bias_grads =
        is_trained(attention_.bias.table)
            ? bias_.values().new_empty(
                  {attention_.queries->sequences(), attention_.heads, bias_.values().size(1)})
            : at::Tensor();
    run(grads[0].contiguous(), projected_grad, bias_grads);
    if (bias_grads.defined()) bias_.add_gradient(bias_grads.sum(0));
    return {projected_grad};
  }

 private:
  void run(const at::Tensor& output_grad, const at::Tensor& result,
           const at::Tensor& bias_grads) const {
    // So that a block has four warps.
    constexpr std::int64_t kColumns = 1024;
    const std::int64_t blocks = attention_.queries->sequences() * attention_.heads;
    const std::int64_t longest = bias_.centre();
    const at::Tensor scratch = projected_.new_empty({blocks, 2, longest, longest}, at::kFloat);
    launch(kernels::gpu::ShortAttention{.projected = array_of(projected_),
                                        .output_grad = array_of(output_grad),
                                        .result = array_of(result),
                                        .offsets = pointer_to<const std::int32_t>(offsets_),
                                        .scratch = pointer_to<float>(scratch),
                                        .heads = static_cast<int>(attention_.heads),
                                        .size = static_cast<int>(attention_.head_size),
                                        .longest = static_cast<int>(longest),
                                        .scale = attention_.scale(),
                                        .causal = attention_.causal,
                                        .mask = dropout_.mask(),
                                        .bias = pointer_to<const float>(bias_.values()),
                                        .bias_grads = pointer_to<float>(bias_grads)},
           {blocks, kColumns});
  }

  at::Tensor projected_;
  Attention attention_;
  at::Tensor offsets_;
  DeviceDropout dropout_;
  OffsetBias bias_;
};

}  // namespace

bool suits_short_attention(const Attention& attention) {
  // It has no tensor cores, whose lack grows with the square of the length.
  constexpr std::int64_t kLongest = 128;
  constexpr std::int64_t kMostScores = 1 << 26;
  const std::int64_t longest = attention.queries->longest();
  return attention.bias.table.defined() && attention.window == 0 &&
         attention.kv_heads == attention.heads &&
         attention.head_size % kernels::gpu::ShortAttention::kLanes == 0 && longest <= kLongest &&
         attention.queries->sequences() * attention.heads * longest * longest <= kMostScores;
}

at::Tensor short_attention(const at::Tensor& projected, const Attention& attention) {
  const ShortAttention node(projected, attention);
  return with_backward({untracked([&] { return node.output(); })}, {projected},
                       {attention.bias.table}, node)[0];
}

}  // namespace nlptrain::ops::gpu
