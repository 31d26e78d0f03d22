// Each test runs twice: on the GPU, and in float64 on the CPU, where an operation is its reference.

#include "operations.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <fmt/format.h>

#include "nlptrain/ops/device.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/random_inputs.h"
#include "nlptrain/ops/self_test.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops::gpu {
namespace {

constexpr std::int64_t kTestRows = 40;

template <class... Values>
self_test::Variant variant_of(Values... values) {
  return {static_cast<std::int64_t>(values)...};
}

// Four times what the GPU tests allow in 16 bits, since a false alarm ends a job.
double rounding_tolerance() {
  if (product_precision() == Precision::kBfloat16) return 0x1p-4;
  const std::optional<Gpu>& gpu = current_gpu();
  return product_precision() == Precision::kFloat16 || (gpu && gpu->config.tf32) ? 0x1p-7 : 1e-4;
}

// A vocabulary would take the reference seconds. The remainder, and so the alignment, is kept.
std::int64_t testable(std::int64_t size) {
  constexpr std::int64_t kEnough = 3072;
  return size <= kEnough ? size : kEnough + size % 128;
}

at::Tensor typed_like(const at::Tensor& input, const at::Tensor& model) {
  if (!model.defined()) return {};
  return input.is_cpu() ? input : input.to(model.scalar_type());
}

// Kept weights are doubled, which 16 bits hold exactly.
Dropout test_mask(bool is_active, const data::PackedPtr& batch = batch_of({kTestRows})) {
  return {is_active ? 0.5F : 0, RandomKey(1), batch};
}

Tensors run_on_gpu(const Shapes& shapes, const Operation& operation) {
  return outputs_and_gradients(
      operation, shapes, at::TensorOptions(at::kFloat).device(current_device()), at::kBFloat16);
}

void compare(const std::string& subject, const Shapes& shapes, const Operation& operation) {
  const Tensors expected = outputs_and_gradients(operation, shapes, at::kDouble, at::kBFloat16);
  const Tensors actual = run_on_gpu(shapes, operation);
  const std::size_t outputs = actual.size() - (at::GradMode::is_enabled() ? shapes.size() : 0);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    self_test::require_close(
        fmt::format("{} of {} in {}", i < outputs ? "the output" : "a gradient", subject,
                    name_of(product_precision())),
        actual[i], expected[i], rounding_tolerance());
  }
}

// The reference cannot draw flash attention's masks. But the output is linear in the values, so
// half its square grows with them at a known rate if the backward pass draws the same masks.
void test_flash_dropout(Attention attention) {
  attention.dropout = test_mask(true, attention.queries);
  const Shapes shapes{{attention.queries->tokens(), attention.width()},
                      {attention.keys->tokens(), attention.kv_width()}};
  at::Tensor keys_values;
  const Tensors results = run_on_gpu(shapes, [&](const Tensors& t) {
    keys_values = t[1];
    return Tensors{
        ops::cross_attention(t[0], t[1], attention).to(at::kFloat).square().sum().div(2)};
  });
  const at::Tensor growth =
      results[2].sub(1).mul(keys_values).slice(1, attention.kv_width() / 2).sum();
  self_test::require_close("the backward pass of flash attention's dropout", growth,
                           results[0].detach().cpu().mul(2), 0x1p-4);
}

Attention on_small_batch(Attention attention, bool is_self, bool is_flash) {
  // Flash attention takes no empty sequence.
  const auto batch = [&](std::int64_t first, std::int64_t second) {
    return is_flash ? batch_of({first, second}) : batch_of({first, 0, second});
  };
  const bool drops = attention.dropout.mask().active();
  attention.window = std::min<std::int64_t>(attention.window, 11);
  attention.queries = batch(33, 7);
  attention.keys = is_self || attention.causal ? attention.queries : batch(9, 70);
  attention.dropout = test_mask(drops && !is_flash, attention.queries);
  return attention;
}

}  // namespace

void test_dropout(const at::Tensor& input) {
  const std::int64_t width = testable(input.size(1));
  self_test::once("dropout", variant_of(width, input.scalar_type()), [&] {
    compare(fmt::format("dropout (width {})", width), {{kTestRows, width}}, [&](const Tensors& t) {
      return Tensors{ops::dropout(typed_like(t[0], input), test_mask(true))};
    });
  });
}

void test_linear(const at::Tensor& weight, const at::Tensor& bias) {
  const std::int64_t outputs = testable(weight.size(0));
  const std::int64_t inputs = testable(weight.size(1));
  const bool is_transposed = !weight.is_contiguous();
  self_test::once("linear", variant_of(outputs, inputs, is_transposed, bias.defined()), [&] {
    const auto multiply = [&](const Tensors& t) {
      // As `nn::Parameters` does it: a leaf of its own, which shares values and gradient.
      const at::Tensor matrix = is_transposed ? t[1].variable_data().t().variable_data() : t[1];
      if (is_transposed && t[1].requires_grad())
        matrix.requires_grad_(true).mutable_grad() = t[1].grad().t();
      return Tensors{ops::linear(t[0], matrix, typed_like(t[2], bias))};
    };
    compare(fmt::format("the matmul ({} inputs, {} outputs)", inputs, outputs),
            {{kTestRows, inputs},
             {is_transposed ? inputs : outputs, is_transposed ? outputs : inputs},
             {outputs}},
            multiply);
  });
}

void test_low_rank(const LowRank& term) {
  const std::int64_t inputs = testable(term.down.size(1));
  const std::int64_t outputs = testable(term.blocks.back().up.size(0));
  const std::int64_t rank = term.blocks.back().up.size(1);
  self_test::once("low_rank", variant_of(inputs, outputs, rank), [&] {
    compare(fmt::format("the adapter ({} inputs, {} outputs, rank {})", inputs, outputs, rank),
            {{kTestRows, inputs},
             {2 * outputs, inputs},
             {2 * rank, inputs},
             {outputs, rank},
             {outputs, rank}},
            [&](const Tensors& t) {
              return Tensors{ops::adapted_linear(t[0], t[1], {},
                                                 {t[2], {{0, t[3]}, {outputs, t[4]}}, 0.25}, {})};
            });
  });
}

void test_rotate(const at::Tensor& projected, const Rotation& rotation, std::int64_t heads) {
  const std::int64_t half = rotation.cosines.size(1);
  const std::int64_t width = projected.size(1);
  self_test::once("rotate", variant_of(width, heads, half, projected.scalar_type()), [&] {
    const Rotation own =
        Rotation::at_positions(at::arange(kTestRows), at::arange(half).add(1).reciprocal());
    compare(fmt::format("the rotary embedding ({} heads of {})", heads, 2 * half),
            {{kTestRows, width}}, [&](const Tensors& t) {
              const at::Device device = t[0].device();
              return Tensors{ops::rotate(typed_like(t[0], projected),
                                         {upload(own.cosines, device), upload(own.sines, device)},
                                         heads)};
            });
  });
}

void test_activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                   kernels::Activation form) {
  const std::int64_t width = testable(input.size(1));
  const bool drops = dropout.mask().active();
  const auto variant = variant_of(width, input.scalar_type(), bias.defined(), drops, form);
  self_test::once("activate", variant, [&] {
    compare(fmt::format("the activation (width {})", width), {{kTestRows, width}, {width}},
            [&](const Tensors& t) {
              return Tensors{ops::activate(typed_like(t[0], input), typed_like(t[1], bias),
                                           test_mask(drops), form)};
            });
  });
}

void test_add_norm(const Branch& branch, const Norm& norm) {
  const std::int64_t width = branch.input.size(1);
  const bool drops = branch.dropout.mask().active();
  const at::ScalarType residual_type =
      branch.residual.defined() ? branch.residual.scalar_type() : at::ScalarType::Undefined;
  const auto variant = variant_of(width, branch.input.scalar_type(), branch.bias.defined(),
                                  residual_type, drops, norm.shift.defined(), norm.centres);
  self_test::once("add_norm", variant, [&] {
    // Large enough that a row of nearly equal numbers does not magnify rounding errors.
    constexpr double kEpsilon = 1e-2;
    compare(fmt::format("the residual sum and norm (width {})", width),
            {{kTestRows, width}, {width}, {kTestRows, width}, {width}, {width}},
            [&](const Tensors& t) {
              const Normed result =
                  ops::add_norm({typed_like(t[0], branch.input), typed_like(t[1], branch.bias),
                                 typed_like(t[2], branch.residual), test_mask(drops)},
                                {t[3], typed_like(t[4], norm.shift), kEpsilon, norm.centres});
              return Tensors{result.sum, result.normed};
            });
  });
}

void test_attention(const Attention& attention, bool is_self, AttentionMethod method) {
  const bool is_flash = method == AttentionMethod::kFlash;
  const bool drops = attention.dropout.mask().active();
  const at::Tensor& table = attention.bias.table;
  const auto variant = variant_of(attention.heads, attention.head_size, is_self, method,
                                  attention.causal, attention.scales, table.defined(), drops,
                                  attention.kv_heads, attention.window > 0);
  self_test::once("attention", variant, [&] {
    const Attention small = on_small_batch(attention, is_self, is_flash);
    const std::int64_t width = attention.width();
    Shapes shapes{{small.queries->tokens(), is_self ? width + attention.kv_width() : width}};
    if (!is_self) shapes.push_back({small.keys->tokens(), attention.kv_width()});
    if (table.defined()) shapes.push_back(table.sizes().vec());
    constexpr std::array kNames{"flash", "short", "padded"};
    compare(
        fmt::format("{} attention ({} heads of {})", kNames.at(static_cast<std::size_t>(method)),
                    attention.heads, attention.head_size),
        shapes, [&](const Tensors& t) {
          Attention biased = small;
          biased.bias.table = typed_like(t.back(), table);
          // Unscaled scores would be too large for 16 bits to give their softmax.
          const double shrink = attention.scales ? 1 : 0.25;
          Tensors inputs{t[0].mul(shrink)};
          if (!is_self) inputs.push_back(t[1].mul(shrink));
          if (!t[0].is_cpu()) return Tensors{attend_by(method, inputs, biased)};
          return Tensors{is_self ? ops::self_attention(inputs[0], biased)
                                 : ops::cross_attention(inputs[0], inputs[1], biased)};
        });
    if (drops && is_flash && at::GradMode::is_enabled()) test_flash_dropout(small);
  });
}

void test_vocabulary_loss(const VocabularyLoss& loss) {
  const std::int64_t classes = testable(loss.weight.size(0));
  const std::int64_t width = testable(loss.weight.size(1));
  const auto variant = variant_of(classes, width, loss.bias.defined(), loss.smoothing > 0);
  self_test::once("vocabulary_loss", variant, [&] {
    std::vector<std::int64_t> labels(kTestRows);
    for (std::int64_t row = 0; row < kTestRows; ++row)
      labels[row] = row * (classes - 1) / (kTestRows - 1);
    // A power of two that keeps the logits near 1, where 16 bits hold them well.
    const double shrink = std::exp2(-std::ceil(std::log2(width) / 2));
    compare(fmt::format("the cross-entropy (width {}, {} classes)", width, classes),
            {{kTestRows, width}, {classes, width}, {classes}}, [&](const Tensors& t) {
              return Tensors{
                  ops::vocabulary_loss(t[0].mul(shrink), {.weight = t[1],
                                                          .bias = typed_like(t[2], loss.bias),
                                                          .labels = index_tensor(labels, t[0]),
                                                          .smoothing = loss.smoothing,
                                                          .scale = 1 / shrink})};
            });
  });
}

}  // namespace nlptrain::ops::gpu
