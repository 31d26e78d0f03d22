#include "nlptrain/nn/lora.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "nlptrain/core/error.h"

namespace nlptrain::nn {

double Lora::scale() const {
  const auto rank = static_cast<double>(config.rank);
  return config.alpha_or_default() / (config.is_rank_stabilised ? std::sqrt(rank) : rank);
}

bool Lora::is_target(const std::string& projection) const {
  return config.targets.empty() ||
         std::ranges::any_of(config.targets, [&](const std::string& target) {
           return names_module(target, projection);
         });
}

void Lora::require_targets() const {
  if (projections.empty())
    throw InputError("lora.rank: model.freeze_encoder leaves no layer to adapt");
  std::set<std::string> names;
  for (const auto& [name, projection] : projections) names.insert(name.substr(name.rfind('.') + 1));
  for (const std::string& target : config.targets) {
    if (std::ranges::none_of(projections,
                             [&](const auto& entry) { return names_module(target, entry.first); }))
      throw InputError(
          "lora.targets: {:?} is not a projection in this model's layers, which are: {}", target,
          fmt::join(names, ", "));
  }
}

}  // namespace nlptrain::nn
