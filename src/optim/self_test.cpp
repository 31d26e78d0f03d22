#include "nlptrain/ops/self_test.h"

#include <ATen/ops/arange.h>
#include <c10/util/ScopeExit.h>

#include "nlptrain/ops/device.h"
#include "nlptrain/optim/optimizer.h"

namespace nlptrain::optim {
namespace {

struct TestUpdates {
  at::Tensor change;
  at::Tensor gradient_norm;  // Updates hardly depend on the gradients' scale, and would hide it.
};

TestUpdates update_twice(const comm::Communicator& alone, Method method) {
  nn::Parameters parameters;
  parameters.declare({.names = {"matrix"}, .shape = {70, 520}, .deviation = 1});
  parameters.declare({.names = {"vector"}, .shape = {41}, .deviation = 1});
  parameters.allocate();
  parameters.allocate_gradients();
  for (const nn::NamedTensor& tensor : parameters.tensors()) nn::initialise(tensor, RandomKey(1));
  const at::Tensor before = parameters.values().cpu().clone();

  Optimizer optimizer(parameters, alone, {.method = method, .weight_decay = 0.1, .clip_norm = 1});
  for (const int step : {1, 2}) {
    parameters.gradients().copy_(at::arange(before.numel(), at::kFloat).mul(step).cos());
    optimizer.measure(parameters.values().new_zeros({1}));
    optimizer.judge();
    optimizer.update(std::array{0.1});
  }
  return {parameters.values().cpu().sub(before),
          before.new_full({}, read_verdict(optimizer.verdict().cpu()).gradient_norm)};
}

TestUpdates update_twice_on_cpu(const comm::Communicator& alone, Method method) {
  const auto restore =
      c10::make_scope_exit([gpu = ops::current_gpu()] { ops::set_current_gpu(gpu); });
  ops::set_current_gpu(std::nullopt);
  return update_twice(alone, method);
}

}  // namespace

void test_updates(const comm::Communicator& alone, Method method) {
  ops::self_test::once("update", {static_cast<std::int64_t>(method)}, [&] {
    constexpr double kTolerance = 1e-3;
    const TestUpdates expected = update_twice_on_cpu(alone, method);
    const TestUpdates actual = update_twice(alone, method);
    ops::self_test::require_close("the gradients' norm", actual.gradient_norm,
                                  expected.gradient_norm, kTolerance);
    ops::self_test::require_close(
        method == Method::kAdafactor ? "Adafactor's update" : "AdamW's update", actual.change,
        expected.change, kTolerance);
  });
}

}  // namespace nlptrain::optim
