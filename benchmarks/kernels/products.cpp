// The three matrix products of a linear layer, by each method, on as many threads as
// OMP_NUM_THREADS says. Items are floating-point operations.

#include "nlptrain/ops/products.h"

#include <ATen/ops/randn.h>
#include <benchmark/benchmark.h>

#include "nlptrain/kernels/instruction_set.h"

namespace nlptrain::ops {
namespace {

void linear_layer(benchmark::State& state, ProductMethod method) {
  if (method.library == ProductLibrary::kOneDnn && !has_onednn()) {
    state.SkipWithMessage("this build has no oneDNN");
    return;
  }
  if (method.precision == Precision::kBfloat16 && !kernels::has_bfloat16()) {
    state.SkipWithMessage("this processor has no bfloat16 instructions");
    return;
  }
  set_product_method(method);
  const at::Tensor input = at::randn({state.range(0), state.range(1)});
  const at::Tensor weight = at::randn({state.range(2), state.range(1)});
  const at::Tensor output = product(input, weight.t());
  const at::Tensor input_grad = input.clone();
  const at::Tensor weight_grad = weight.clone();
  while (state.KeepRunning()) {
    store_product(output, input, weight.t());
    store_product(input_grad, output, weight);
    add_product(weight_grad, output.t(), input);
  }
  state.SetItemsProcessed(state.iterations() * 6 * input.size(0) * weight.numel());
}

constexpr auto kLayerSizes = [](auto* each) {
  each->ArgNames({"tokens", "inputs", "outputs"})->UseRealTime()->Unit(benchmark::kMillisecond);
  each->Args({1700, 384, 1536})->Args({2048, 768, 3072})->Args({2048, 410, 2100});
  each->Args({512, 410, 28996})->Args({40, 768, 2304});
};

BENCHMARK_CAPTURE(linear_layer, libtorch, {})->Apply(kLayerSizes);
BENCHMARK_CAPTURE(linear_layer, onednn, {.library = ProductLibrary::kOneDnn})->Apply(kLayerSizes);
BENCHMARK_CAPTURE(linear_layer, bf16, {.precision = Precision::kBfloat16})->Apply(kLayerSizes);

}  // namespace
}  // namespace nlptrain::ops
