#include "nlptrain/metrics/spread.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nlptrain::metrics {

Json spread_of(std::vector<double> values, bool lower_is_better) {
  std::ranges::sort(values);
  const std::size_t count = values.size();
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(count);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {{"count", count},
          {"mean", mean},
          {"std", count > 1 ? Json(std::sqrt(squares / static_cast<double>(count - 1))) : Json()},
          {"median", std::midpoint(values[(count - 1) / 2], values[count / 2])},
          {"best", lower_is_better ? values.front() : values.back()}};
}

}  // namespace nlptrain::metrics
