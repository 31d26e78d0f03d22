#pragma once

#include <string_view>

namespace nlptrain::metrics {

constexpr bool is_lower_better(std::string_view metric) {
  return metric == "loss" || metric.ends_with("perplexity");
}

}  // namespace nlptrain::metrics
