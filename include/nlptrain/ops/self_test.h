#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

/// A GPU is not trusted with an operation until it has given the reference's results on small
/// inputs. Operations test themselves at their first use, so no model has to list what it needs.
namespace nlptrain::ops::self_test {

/// The sizes and options that choose an operation's code path.
using Variant = std::array<std::int64_t, 10>;

/// Whether the process is on a GPU, with `gpu.self_test` set.
bool is_on();

/// Runs `test`, unless this variant has passed at the present precision, with or without gradients
/// as now. `operation` must be a literal. What the test itself calls is not tested again.
void once(std::string_view operation, const Variant& variant, c10::function_ref<void()> test);

/// Throws unless each element is within `tolerance` times the largest expected one. The message
/// names the `result`, the GPU and the host.
void require_close(const std::string& result, const at::Tensor& actual, const at::Tensor& expected,
                   double tolerance);

/// What this process has found so far.
struct Record {
  std::int64_t passed = 0;
  double seconds = 0;
  std::string failure;  ///< The message that was thrown, if one was.
};

const Record& record();

}  // namespace nlptrain::ops::self_test
