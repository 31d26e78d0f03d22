#pragma once

#include <chrono>
#include <deque>
#include <string_view>

#include "value.h"

namespace nlptrain::text::jinja {

/// The global functions of Jinja and of `transformers`, for one render.
class Functions {
 public:
  explicit Functions(std::chrono::sys_days today) : today_(today) {}

  [[nodiscard]] static bool has(std::string_view name);
  Value call(std::string_view name, const Arguments& arguments);

 private:
  std::chrono::sys_days today_;
  std::deque<Variables> namespaces_;
};

}  // namespace nlptrain::text::jinja
