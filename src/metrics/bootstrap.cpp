#include "nlptrain/metrics/bootstrap.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/random.h"

namespace nlptrain::metrics {
namespace {

constexpr std::int64_t kFewestItems = 5;
constexpr double kTail = 0.025;

// A large split's interval is narrow, and is not worth a long wait.
std::int64_t samples_for(std::int64_t items) {
  return std::clamp<std::int64_t>(10'000'000 / items, 200, 1000);
}

}  // namespace

Json bootstrap_intervals(std::int64_t items, const Rescorer& rescore) {
  Json intervals = Json::object();
  if (items < kFewestItems) return intervals;
  const std::int64_t samples = samples_for(items);
  Json drawn = Json::object();
  std::vector<std::int64_t> positions(items);
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const RandomKey key = RandomKey().with("bootstrap").with(sample);
    for (std::int64_t i = 0; i < items; ++i)
      positions[i] = static_cast<std::int64_t>(key.with(i).below(items));
    const Json scores = rescore(positions);
    for (const auto& [name, score] : scores.items()) {
      if (score.is_number_float() && std::isfinite(score.get<double>()))
        drawn[name].push_back(score);
    }
  }
  for (const auto& [name, scores] : drawn.items()) {
    if (std::ssize(scores) < samples) continue;
    auto values = scores.get<std::vector<double>>();
    std::ranges::sort(values);
    const auto outside = static_cast<std::int64_t>(kTail * static_cast<double>(samples));
    intervals[name] = Json::array({values[outside], values[samples - 1 - outside]});
  }
  return intervals;
}

}  // namespace nlptrain::metrics
