#include "nlptrain/cli/sweep_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/tools/sweep/space.h"

namespace nlptrain::cli {
namespace {

// A name that ends in a dot stands for its section.
bool is_among(const std::string& key, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    return name.ends_with('.') ? key.starts_with(name) : key == name;
  });
}

bool is_for_whole_sweep(const std::string& key) {
  return !command_of_key(key).empty() ||
         is_among(key,
                  {"output_dir", "cache_dir", "device", "rank_timeout", "copy_to", "export_zip",
                   "download.", "mlflow.", "train.time_limit", "train.end_margin"});
}

// Such a key may change between launches, so that a sweep can go on with other hardware.
bool is_operational(const std::string& key) {
  return is_for_whole_sweep(key) ||
         is_among(key, {"threads", "gpu.", "train.micro_batch_tokens", "train.recompute",
                        "train.max_skipped_steps", "train.log_every", "train.save_every",
                        "train.save_interval", "train.save_in_background", "train.keep_checkpoints",
                        "eval.samples", "eval.train_batches", "eval.batch_size"});
}

bool bears_on_loading(const std::string& key) {
  return !is_operational(key) &&
         !is_among(key, {"seed", "train.", "model.dropout", "model.decoder.dropout",
                         "distill.temperature", "distill.alpha", "distill.loss"});
}

Json without_signatures(Json value) {
  if (value.is_string()) return remote::without_signature(value.get<std::string>());
  if (value.is_object()) {
    for (Json& inner : value) inner = without_signatures(std::move(inner));
  }
  return value;
}

// Defaults are left out, so that a release that adds a key still finds the trials' folders.
std::string hash_of(const Settings& settings,
                    const std::function<bool(const std::string&)>& counts) {
  const Settings defaults({{"", {{"task", settings.common().task}}}});
  std::map<std::string, Json> chosen;
  for (const config::Option& option : settings.options()) {
    if (!option.binding.get || !counts(option.key)) continue;
    if (option.binding.get() != defaults.value_of(option.key))
      chosen[option.key] = without_signatures(option.binding.get());
  }
  return Hasher().add(settings.common().task).add(to_line(chosen)).hex();
}

std::vector<Json> points_of(const sweep::Config& config, const Layer& flags) {
  const std::vector<KeyDescription> keys = all_keys();
  std::vector<Json> points = sweep::points_of(config, [&](const std::string& key) {
    const auto found = std::ranges::find(keys, key, &KeyDescription::key);
    return found != keys.end() && found->is_whole;
  });
  for (Json& point : points) {
    for (const auto& [key, value] : point.items()) {
      if (is_for_whole_sweep(key))
        throw InputError("sweep: {} is for the whole sweep, and cannot be swept", key);
      if (flags.values.contains(key)) value = flags.values[key];
    }
  }
  return points;
}

// As the settings spell them: "mrpc" is MRPC, and YAML's "38" a number.
Json resolved(Json point, const Settings& settings) {
  for (const auto& [key, value] : point.items()) {
    if (const Json own = settings.value_of(key); !own.is_null() && !own.is_object()) value = own;
  }
  return point;
}

}  // namespace

SweepPlan SweepPlan::make(const Layer& file, const Layer& flags) {
  constexpr std::size_t kHashDigits = 10;
  SweepPlan plan{.base = {file, flags}};
  std::set<std::string> hashes;
  std::map<std::string, std::size_t> batches;
  for (const Json& point : points_of(Settings(plan.base).common().sweep, flags)) {
    const Settings settings({file, {"sweep", point}, flags});
    settings.task().require_data(tasks::Purpose::kTrain);
    const std::string hash = hash_of(settings, [&](const std::string& key) {
                               return !is_operational(key) || point.contains(key);
                             }).substr(0, kHashDigits);
    if (!hashes.insert(hash).second) continue;

    const auto [batch, is_new] =
        batches.emplace(hash_of(settings, bears_on_loading), batches.size());
    if (is_new) plan.batches.emplace_back();
    plan.batches[batch->second].push_back(plan.trials.size());
    const Json glue = settings.value_of("data.name");
    plan.trials.push_back(sweep::Trial::describe(resolved(point, settings), settings.common().task,
                                                 glue.is_string() ? glue.get<std::string>() : "",
                                                 hash));
    plan.values.push_back(point);
  }
  return plan;
}

std::vector<Layer> SweepPlan::layers_of(std::size_t trial) const {
  return {base.front(), {"sweep", values.at(trial)}, base.back()};
}

void require_whole_groups(const sweep::Config& config, std::int64_t ranks) {
  if (ranks % config.ranks_per_trial == 0) return;
  throw InputError("sweep.ranks_per_trial: {} does not divide the job's {} rank(s)",
                   config.ranks_per_trial, ranks);
}

}  // namespace nlptrain::cli
