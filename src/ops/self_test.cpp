#include "nlptrain/ops/self_test.h"

#include <ATen/core/grad_mode.h>
#include <c10/util/ScopeExit.h>

#include <set>
#include <tuple>

#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"
#include "nlptrain/ops/device.h"

namespace nlptrain::ops::self_test {
namespace {

// Like the GPU that it describes, it belongs to the process.
struct State {
  Record record;
  std::set<std::tuple<std::string_view, Variant, Precision, bool>> passed;
  bool is_testing = false;
};

State& state() {
  static State instance;
  return instance;
}

std::string describe_gpu() {
  const std::optional<Gpu>& gpu = current_gpu();
  if (!gpu) return "the CPU";
  return fmt::format("GPU {} ({}, UUID {})", gpu->index, gpu->properties.name,
                     gpu->properties.identity);
}

}  // namespace

bool is_on() {
  const std::optional<Gpu>& gpu = current_gpu();
  return gpu && gpu->config.self_test;
}

void once(std::string_view operation, const Variant& variant, c10::function_ref<void()> test) {
  State& own = state();
  const std::tuple key(operation, variant, product_precision(), at::GradMode::is_enabled());
  if (!is_on() || own.is_testing || own.passed.contains(key)) return;
  own.is_testing = true;
  const auto done = c10::make_scope_exit([&] { own.is_testing = false; });
  const Stopwatch watch;
  test();
  own.passed.insert(key);
  ++own.record.passed;
  own.record.seconds += watch.seconds();
}

void require_close(const std::string& result, const at::Tensor& actual, const at::Tensor& expected,
                   double tolerance) {
  const at::NoGradGuard no_gradients;
  const auto error = actual.cpu().to(expected.dtype()).sub(expected).abs_().max().item<double>();
  const double allowed = tolerance * expected.abs().max().item<double>();
  if (error <= allowed) return;
  std::string& failure = state().record.failure;
  failure = fmt::format(
      "self-test: {} is wrong on {} of {}: off by {:.3g}, where rounding explains {:.3g}; if "
      "other GPUs pass, this one is faulty, and if none does, nlptrain is",
      result, describe_gpu(), host_name(), error, allowed);
  throw Error("{}", failure);
}

const Record& record() {
  return state().record;
}

}  // namespace nlptrain::ops::self_test
