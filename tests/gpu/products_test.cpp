// Products in 16 bits. Small whole numbers make them exact, whichever kernel cuBLAS picks.

#include <ATen/ops/ones.h>
#include <ATen/ops/randint.h>

#include "gpu/on_gpu.h"
#include "gpu/simulated/faults.h"
#include "nlptrain/ops/ops.h"
#include "nlptrain/ops/rounded_weights.h"

namespace nlptrain::ops {
namespace {

at::Tensor signs(at::IntArrayRef shape) {
  return at::randint(-1, 2, shape, at::kFloat);
}

class GpuProducts : public testing::OnGpu {
 protected:
  // Weight and bias are views of one buffer from `offset` on, as a model's are.
  void expect_exact(std::int64_t rows, std::int64_t width, std::int64_t offset,
                    bool transposed) const {
    SCOPED_TRACE(::testing::Message() << rows << " x " << width << " at " << offset);
    const std::int64_t outputs = width + 8;
    const auto run = [&](const at::Tensor& buffer, const at::Tensor& input,
                         const at::Tensor& grad) {
      const at::Tensor flat = buffer.narrow(0, offset, outputs * width);
      const at::Tensor matrix =
          transposed ? flat.view({width, outputs}).t() : flat.view({outputs, width});
      const at::Tensor weight = matrix.variable_data().requires_grad_();
      const at::Tensor bias =
          buffer.slice(0, offset + outputs * width).variable_data().requires_grad_();
      const RoundedWeights rounded(buffer);
      const at::Tensor output = linear(input.requires_grad_(), weight, bias);
      output.backward(grad.to(output.dtype()));
      return std::vector{output, input.grad(), weight.grad(), bias.grad()};
    };
    const at::Tensor buffer = signs({offset + outputs * (width + 1)});
    const at::Tensor input = signs({rows, width});
    const at::Tensor grad = signs({rows, outputs});
    const auto actual = run(buffer.to(gpu_.device), input.to(gpu_.device), grad.to(gpu_.device));
    const auto expected = run(buffer.to(at::kDouble), input.to(at::kDouble), grad);
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(actual[i].detach().cpu().to(at::kDouble).equal(expected[i])) << "result " << i;
  }
};

TEST_F(GpuProducts, AKernelServesEveryNumberOfRowsNearItsOwn) {
  use_gpu(Precision::kFloat16);
  for (const std::int64_t rows : {1, 2, 3, 4, 64, 33, 128, 65, 127, 256, 129, 255, 4096, 3969}) {
    for (const bool transposed : {false, true}) expect_exact(rows, 128, 0, transposed);
  }
}

TEST_F(GpuProducts, WeightsNeedNotBeAligned) {
  use_gpu(Precision::kFloat16);
  for (const std::int64_t width : {1, 41, 64}) {
    for (const std::int64_t offset : {0, 1, 2, 4}) {
      for (const bool transposed : {false, true}) expect_exact(70, width, offset, transposed);
    }
  }
}

TEST_F(GpuProducts, AtenTakesOverWhereCublasLtHasNoAlgorithm) {
  use_gpu(Precision::kFloat16);
  testing::simulated::plant_fault("no algorithm");
  for (const bool transposed : {false, true}) expect_exact(70, 64, 0, transposed);
  testing::simulated::plant_fault("");
}

TEST_F(GpuProducts, NoRoundedWeightOutlivesThePromise) {
  use_gpu(Precision::kFloat16);
  const at::Tensor buffer = at::ones({4}).to(gpu_.device);
  const at::Tensor other = buffer.view({2, 2}).mul(3);
  {
    const RoundedWeights rounded(buffer);
    EXPECT_TRUE(RoundedWeights::of(buffer.slice(0, 1)).is_alias_of(RoundedWeights::of(buffer)));
    EXPECT_EQ(RoundedWeights::of(other).cpu().sum().item<float>(), 12);
  }
  buffer.mul_(2);
  EXPECT_EQ(RoundedWeights::of(buffer).cpu().sum().item<float>(), 8);
}

}  // namespace
}  // namespace nlptrain::ops
