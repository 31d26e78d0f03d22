#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nlptrain/app/options.h"
#include "nlptrain/tasks/summarization/config.h"
#include "nlptrain/train/config.h"

namespace nlptrain::app {

/// Values for some keys, nested or dotted, and where they came from: a file's name, or "" for
/// flags.
struct Layer {
  std::string origin;
  Json values;
};

/// A schedule's rate and warm-up, whose defaults depend on what else was given.
struct RateSettings {
  std::optional<double> rate;
  std::optional<std::int64_t> warmup_steps;
};

/// Everything that a config can say.
struct Settings {
  std::string task;
  std::string output_dir;
  std::string cache_dir;
  std::string device = "auto";
  std::string precision = "auto";
  std::optional<std::int64_t> threads;
  optim::ScheduleShape schedule = optim::ScheduleShape::kNoam;
  RateSettings encoder_rate;
  RateSettings decoder_rate;
  train::RunConfig run{.train = {.adamw = {.epsilon = 1e-9}}, .eval = {.metric = "rouge2"}};
  tasks::summarization::Config summarization;
};

/// Every key, bound to its field of `settings`, which must be as constructed.
Options options_of(Settings& settings);

/// Applies the layers in order, so that later ones win; then fills in the defaults that depend on
/// other keys, and checks that the keys agree. A mistake is an InputError that names its key.
void apply_layers(const std::vector<Layer>& layers, const Options& options, Settings& settings);

}  // namespace nlptrain::app
