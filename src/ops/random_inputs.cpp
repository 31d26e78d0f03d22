#include "nlptrain/ops/random_inputs.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>

#include "nlptrain/ops/backward.h"

namespace nlptrain::ops {

Tensors outputs_and_gradients(const Operation& operation, const Shapes& shapes,
                              const at::TensorOptions& options, at::ScalarType exact_in) {
  const at::Generator generator = at::detail::createCPUGenerator(1);
  const auto draw = [&](at::IntArrayRef shape) {
    return at::randn(shape, generator).to(exact_in).to(options);
  };
  Tensors inputs;
  for (const auto& shape : shapes) inputs.push_back(draw(shape));
  if (!at::GradMode::is_enabled()) return operation(inputs);

  for (const at::Tensor& input : inputs)
    input.requires_grad_(true).mutable_grad() = at::ones(input.sizes(), options);
  Tensors results = operation(inputs);
  at::Tensor total = at::ones({}, options);
  for (const at::Tensor& output : results)
    total = total.add(output.dim() == 0 ? output : output.mul(draw(output.sizes())).sum());
  backward(total);
  for (const at::Tensor& input : inputs) results.push_back(input.grad());
  return results;
}

data::PackedPtr batch_of(const std::vector<std::int64_t>& lengths) {
  auto batch = std::make_shared<data::Packed>();
  for (const std::int64_t length : lengths)
    batch->append(std::vector<std::int32_t>(length), RandomKey(batch->sequences()));
  return batch;
}

}  // namespace nlptrain::ops
