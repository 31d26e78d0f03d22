#include "nlptrain/metrics/correlation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "nlptrain/core/error.h"

namespace nlptrain::metrics {
namespace {

using Series = std::span<const double>;

bool is_finite(Series values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

// Compared exactly, because rounding in the mean leaves a constant series with some variance.
bool is_constant(Series values) {
  return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
}

// What to report if the series have no correlation.
std::optional<double> stand_in(Series first, Series second) {
  if (first.size() != second.size())
    throw Error("cannot correlate {} values with {}", first.size(), second.size());
  if (!is_finite(first) || !is_finite(second)) return std::numeric_limits<double>::quiet_NaN();
  if (is_constant(first) || is_constant(second)) return 0;
  return std::nullopt;
}

// Scaled by a power of two, which is exact, so that squares neither overflow nor vanish.
std::vector<double> centred(Series values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  const int exponent = std::ilogb(std::max(-lowest, highest));
  std::vector<double> result;
  result.reserve(values.size());
  for (const double value : values) result.push_back(std::ldexp(value, -exponent));
  const double mean =
      std::accumulate(result.begin(), result.end(), 0.0) / static_cast<double>(result.size());
  for (double& value : result) value -= mean;
  return result;
}

double dot(Series first, Series second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

std::vector<double> ranks_of(Series values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  ranks.reserve(values.size());
  for (const double value : values) {
    const auto ties = std::ranges::equal_range(sorted, value);
    ranks.push_back(static_cast<double>(ties.begin() - sorted.begin()) +
                    static_cast<double>(ties.size() + 1) / 2);
  }
  return ranks;
}

}  // namespace

double pearson(Series first, Series second) {
  if (const auto value = stand_in(first, second)) return *value;
  const std::vector<double> x = centred(first);
  const std::vector<double> y = centred(second);
  return std::clamp(dot(x, y) / std::sqrt(dot(x, x) * dot(y, y)), -1.0, 1.0);
}

double spearman(Series first, Series second) {
  if (const auto value = stand_in(first, second)) return *value;
  return pearson(ranks_of(first), ranks_of(second));
}

}  // namespace nlptrain::metrics
