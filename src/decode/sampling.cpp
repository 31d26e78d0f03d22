#include "nlptrain/decode/sampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "nlptrain/core/error.h"

namespace nlptrain::decode {

std::int32_t draw_token(std::span<const float> logits, const SamplingConfig& config,
                        RandomKey key) {
  if (std::ranges::any_of(logits, [](float logit) { return std::isnan(logit); }))
    throw Error("the model's output is not a number");
  const auto best = std::ranges::max_element(logits);
  if (config.temperature == 0) return static_cast<std::int32_t>(best - logits.begin());

  std::vector<std::int32_t> candidates(logits.size());
  std::iota(candidates.begin(), candidates.end(), 0);
  if (config.top_k > 0 || config.top_p < 1) {
    const std::int64_t kept =
        config.top_k > 0 ? std::min(config.top_k, std::ssize(logits)) : std::ssize(logits);
    std::ranges::partial_sort(candidates, candidates.begin() + kept, {},
                              [&](std::int32_t id) { return std::pair(-logits[id], id); });
    candidates.resize(kept);
  }
  std::vector<double> sums;
  sums.reserve(candidates.size());
  double sum = 0;
  for (const std::int32_t id : candidates)
    sums.push_back(sum += std::exp((logits[id] - *best) / config.temperature));

  const double nucleus = *std::ranges::lower_bound(sums, config.top_p * sum);
  return candidates[std::ranges::upper_bound(sums, key.fraction() * nucleus) - sums.begin()];
}

}  // namespace nlptrain::decode
