// The vector kernels on one thread, at the sizes of real models. Items are elements, except in
// attention, where they are floating-point operations.

#include <benchmark/benchmark.h>

#include <vector>

#include "nlptrain/kernels/activation.h"
#include "nlptrain/kernels/adamw.h"
#include "nlptrain/kernels/add_norm.h"
#include "nlptrain/kernels/attention.h"
#include "nlptrain/kernels/cross_entropy.h"

namespace nlptrain::kernels {
namespace {

constexpr std::int64_t kRows = 512;
constexpr float kDropoutRate = 0.1F;

// Between -2 and 2.
std::vector<float> random_values(std::int64_t count) {
  const RandomKey key(count);
  std::vector<float> values(count);
  for (std::uint32_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(key.draw(i)) * 0x1p-30F - 2;
  return values;
}

std::vector<RandomKey> row_keys(std::int64_t rows) {
  std::vector<RandomKey> keys(rows);
  for (std::int64_t row = 0; row < rows; ++row) keys[row] = RandomKey(row);
  return keys;
}

template <class Work>
void measure(benchmark::State& state, std::int64_t items, const Work& work) {
  while (state.KeepRunning()) {
    work();
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * items);
}

// What the row-wise kernels read and write.
struct RowData {
  explicit RowData(const benchmark::State& state) : rows{0, kRows, state.range(0)} {}

  Rows rows;
  std::int64_t elements = kRows * rows.width;
  std::vector<RandomKey> keys = row_keys(kRows);
  Dropout dropout{kDropoutRate, 0, keys.data()};
  std::vector<float> input = random_values(elements);
  std::vector<float> other_input = input;
  std::vector<float> parameter = random_values(rows.width);
  std::vector<float> statistics = random_values(2 * kRows);
  std::vector<float> output = input;
  std::vector<float> other_output = input;
  std::vector<float> parameter_grads = random_values(3 * rows.width);
};

void dropout(benchmark::State& state) {
  RowData data(state);
  measure(state, data.elements,
          [&] { apply_dropout(data.rows, data.dropout, data.input.data(), data.output.data()); });
}

void gelu_forward(benchmark::State& state, Activation form) {
  RowData data(state);
  const Activate op{.input = data.input.data(), .bias = data.parameter.data(), .form = form};
  measure(state, data.elements, [&] { activate_forward(data.rows, op, data.output.data()); });
}

void gelu_backward(benchmark::State& state, Activation form) {
  RowData data(state);
  const Activate op{.input = data.input.data(), .bias = data.parameter.data(), .form = form};
  measure(state, data.elements, [&] {
    activate_backward(data.rows, op, data.other_input.data(), data.output.data(),
                      data.parameter_grads.data());
  });
}

void norm_forward(benchmark::State& state) {
  RowData data(state);
  const AddNormForward op{.input = data.input.data(),
                          .bias = data.parameter.data(),
                          .residual = data.other_input.data(),
                          .gain = data.parameter.data(),
                          .shift = data.parameter.data(),
                          .dropout = data.dropout,
                          .sum = data.other_output.data(),
                          .normed = data.output.data(),
                          .statistics = data.statistics.data()};
  measure(state, data.elements, [&] { add_norm_forward(data.rows, op); });
}

void norm_backward(benchmark::State& state) {
  RowData data(state);
  const AddNormBackward op{.sum = data.input.data(),
                           .statistics = data.statistics.data(),
                           .gain = data.parameter.data(),
                           .normed_grad = data.other_input.data(),
                           .dropout = data.dropout,
                           .residual_grad = data.other_output.data(),
                           .input_grad = data.output.data()};
  measure(state, data.elements,
          [&] { add_norm_backward(data.rows, op, data.parameter_grads.data()); });
}

// One of 12 heads that lie side by side, as in a model.
struct HeadData {
  explicit HeadData(const benchmark::State& state)
      : length(state.range(0)), size(state.range(1)), causal(state.range(2) != 0) {
    attention_forward(head, {output.data(), width}, log_sums.data());
  }

  [[nodiscard]] std::int64_t product_flops() const {
    return length * (causal ? length + 1 : 2 * length) * size;
  }

  std::int64_t length;
  std::int64_t size;
  bool causal;
  std::int64_t width = 12 * size;
  std::vector<RandomKey> keys = row_keys(length);
  std::vector<float> projected = random_values(length * 3 * width);
  std::vector<float> output = random_values(length * width);
  std::vector<float> log_sums = random_values(length);
  ConstMatrix input{projected.data(), 3 * width};
  AttentionHead head{
      input,  input.from(0, width), input.from(0, 2 * width),      length, length, size, 0.125F,
      causal, /*window=*/0,         {kDropoutRate, 0, keys.data()}};
};

void head_forward(benchmark::State& state) {
  HeadData data(state);
  measure(state, 2 * data.product_flops(), [&] {
    attention_forward(data.head, {data.output.data(), data.width}, data.log_sums.data());
  });
}

void head_backward(benchmark::State& state) {
  const HeadData data(state);
  std::vector<float> storage = data.projected;
  const Matrix grads{storage.data(), 3 * data.width};
  const AttentionBackward op{{data.output.data(), data.width},
                             data.input,
                             data.log_sums.data(),
                             grads,
                             grads.from(0, data.width),
                             grads.from(0, 2 * data.width)};
  measure(state, 4 * data.product_flops(), [&] { attention_backward(data.head, op); });
}

void cross_entropy(benchmark::State& state) {
  const std::vector<float> bias = random_values(state.range(0));
  std::vector<float> logits = bias;
  measure(state, std::ssize(logits), [&] {
    benchmark::DoNotOptimize(cross_entropy_in_place({bias.data(), 0.1F, 1}, logits, 7));
  });
}

void adamw(benchmark::State& state) {
  const std::vector<float> gradients = random_values(state.range(0));
  std::vector<float> values = gradients;
  std::vector<float> first(values.size());
  std::vector<float> second(values.size());
  measure(state, std::ssize(values), [&] {
    adamw_update({1e-4, 0.01, 0.9, 0.999, 1e-8}, {values.data(), gradients.data(), first.data(),
                                                  second.data(), std::ssize(values)});
  });
}

constexpr auto kHeadSizes = [](auto* each) {
  each->ArgNames({"length", "size", "causal"})
      ->Args({53, 32, 0})
      ->Args({512, 64, 0})
      ->Args({256, 41, 1});
};

BENCHMARK(dropout)->Arg(768);
BENCHMARK_CAPTURE(gelu_forward, exact, Activation::kGelu)->Arg(3072);
BENCHMARK_CAPTURE(gelu_forward, tanh, Activation::kTanhGelu)->Arg(2100);
BENCHMARK_CAPTURE(gelu_backward, exact, Activation::kGelu)->Arg(3072);
BENCHMARK_CAPTURE(gelu_backward, tanh, Activation::kTanhGelu)->Arg(2100);
BENCHMARK(norm_forward)->Arg(410)->Arg(768);
BENCHMARK(norm_backward)->Arg(410)->Arg(768);
BENCHMARK(head_forward)->Apply(kHeadSizes);
BENCHMARK(head_backward)->Apply(kHeadSizes);
BENCHMARK(cross_entropy)->Arg(30522);
BENCHMARK(adamw)->Arg(1 << 24);

}  // namespace
}  // namespace nlptrain::kernels
