#include "nlptrain/tools/sweep/space.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/core/random.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::sweep {
namespace {

constexpr std::size_t kMostTrials = 100'000;

bool is_range(const Json& value) {
  return value.contains("uniform") || value.contains("log_uniform") || value.contains("choice");
}

// Nested keys become dotted ones. An object that `is_leaf` stays whole.
void flatten(const std::string& key, const Json& value, Json& flat,
             bool (*is_leaf)(const Json&) = nullptr) {
  if (value.is_object() && !value.empty() &&
      (key.empty() || is_leaf == nullptr || !is_leaf(value))) {
    for (const auto& [name, inner] : value.items())
      flatten(key.empty() ? name : fmt::format("{}.{}", key, name), inner, flat, is_leaf);
  } else if (flat.contains(key)) {
    throw InputError("sweep: {} is swept twice", key);
  } else if (!key.empty()) {
    flat[key] = value;
  }
}

[[noreturn]] void refuse(const char* expected, const Json& value) {
  throw InputError("expected {}, got {}", expected, utf8_prefix(to_line(value), 80));
}

std::size_t length_of_list(const Json& values) {
  if (!values.is_array() || values.empty()) refuse("a list of values", values);
  return values.size();
}

// YAML's numbers come as text.
std::pair<double, double> bounds_of(const Json& pair) {
  std::vector<double> bounds;
  for (const Json& bound : pair) {
    const std::string text = bound.is_string() ? bound.get<std::string>() : to_line(bound);
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    bounds.push_back(text.empty() || *end != '\0' ? std::nan("") : number);
  }
  if (!pair.is_array() || bounds.size() != 2 || !std::isfinite(bounds[1] - bounds[0]) ||
      bounds[0] > bounds[1])
    refuse("[lowest, highest]", pair);
  return {bounds[0], bounds[1]};
}

Json draw(const Json& range, RandomKey key, bool is_whole) {
  if (!range.is_object() || range.size() != 1 || !is_range(range))
    refuse(R"({"uniform": [A, B]}, {"log_uniform": [A, B]} or {"choice": [...]})", range);
  if (range.contains("choice")) return range["choice"][key.below(length_of_list(range["choice"]))];
  const bool is_log = range.contains("log_uniform");
  auto [lowest, highest] = bounds_of(range.front());
  if (is_log && lowest <= 0) refuse("bounds above 0", range.front());
  if (is_whole && (lowest != std::floor(lowest) || highest != std::floor(highest) ||
                   std::max(-lowest, highest) > 0x1p53))
    refuse("whole numbers", range.front());

  const double share = key.fraction();
  const double top = is_whole ? highest + 1 : highest;
  const double value =
      is_log ? lowest * std::pow(top / lowest, share) : std::lerp(lowest, top, share);
  if (is_whole) return static_cast<std::int64_t>(std::min(value, highest));
  // Few digits read well in a name, and hide how one libm's rounding differs from another's.
  constexpr double kLeastSteps = 1000;
  const double span = is_log ? std::min(value, highest - lowest) : highest - lowest;
  if (span == 0) return lowest;
  const auto decimals = static_cast<int>(std::max(0.0, std::ceil(std::log10(kLeastSteps / span))));
  return std::clamp(std::strtod(fmt::format("{:.{}f}", value, decimals).c_str(), nullptr), lowest,
                    highest);
}

std::vector<Json> draws_of(const Config& config,
                           const std::function<bool(const std::string&)>& takes_whole) {
  Json ranges = Json::object();
  flatten("", config.random, ranges, is_range);
  if (ranges.empty() && config.draws)
    throw InputError("sweep.draws: sweep.random has no ranges to draw from");
  if (ranges.empty()) return {Json::object()};
  if (!config.draws)
    throw InputError("sweep.draws: missing; say how often to draw from sweep.random");
  if (std::cmp_greater(*config.draws, kMostTrials))
    throw InputError("sweep.draws: at most {}", kMostTrials);
  std::vector<Json> points(*config.draws, Json::object());
  for (const auto& [name, range] : ranges.items()) {
    const RandomKey key = RandomKey(config.seed).with("sweep").with(name);
    const bool is_whole = takes_whole(name);
    blaming("sweep.random: " + name, [&] {
      for (std::size_t i = 0; i < points.size(); ++i)
        flatten(name, draw(range, key.with(i), is_whole), points[i]);
    });
  }
  return points;
}

}  // namespace

std::vector<Json> points_of(const Config& config,
                            const std::function<bool(const std::string&)>& takes_whole) {
  std::vector<Json> points = draws_of(config, takes_whole);
  Json axes = Json::object();
  flatten("", config.grid, axes);
  if (axes.empty() && points.front().empty())
    throw InputError(
        R"(sweep.grid: missing; list the values to try, such as {{"seed": [1, 2, 3]}})");
  for (const auto& [name, values] : axes.items()) {
    blaming("sweep.grid: " + name, [&] { length_of_list(values); });
    if (points.size() * values.size() > kMostTrials)
      throw InputError("sweep.grid: it makes more than {} trials", kMostTrials);
    std::vector<Json> longer;
    for (const Json& point : points) {
      for (const Json& value : values) flatten(name, value, longer.emplace_back(point));
    }
    points = std::move(longer);
  }
  return points;
}

}  // namespace nlptrain::sweep
