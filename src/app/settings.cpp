#include "nlptrain/app/settings.h"

#include <algorithm>
#include <map>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

namespace nlptrain::app {
namespace {

// For each key that was given, the number from 1 of the last layer that gave it.
using Precedence = std::map<std::string, std::size_t>;

[[noreturn]] void refuse_unknown(const std::string& place, const std::string& key,
                                 const Options& options) {
  std::vector<std::string> keys;
  for (const Option& option : options) keys.push_back(option.key);
  throw InputError("{}: no such key for the task summarization; did you mean {}?", place,
                   nearest(key, keys));
}

class LayerReader {
 public:
  LayerReader(const Options& options, Precedence& precedence, const std::string& origin,
              std::size_t number)
      : options_(options), precedence_(precedence), origin_(origin), number_(number) {}

  void read(const std::string& key, const Json& value) {
    const auto option = std::ranges::find(options_, key, &Option::key);
    const bool is_section = key.empty() || std::ranges::any_of(options_, [&](const Option& other) {
                              return other.key.starts_with(key + ".");
                            });
    const std::string place = origin_.empty() ? "--" + key : origin_ + ": " + key;
    if (value.is_object() && option != options_.end() && is_section) option->binding.set(nullptr);
    if (value.is_object() && (is_section || (option == options_.end() && !value.empty()))) {
      for (const auto& [name, inner] : value.items())
        read(key.empty() ? name : fmt::format("{}.{}", key, name), inner);
    } else if (option != options_.end()) {
      set(*option, value, place);
    } else if (!is_section) {
      refuse_unknown(place, key, options_);
    } else if (!value.is_null()) {
      throw InputError("{}: expected keys with values, got {}", place, value.type_name());
    }
  }

 private:
  void set(const Option& option, const Json& value, const std::string& place) {
    blaming(place, [&] { option.binding.set(value); });
    precedence_[option.key] = value.is_null() ? 0 : number_;
  }

  const Options& options_;
  Precedence& precedence_;
  const std::string& origin_;
  std::size_t number_;
};

void settle_run_length(train::TrainConfig& config, Precedence& precedence) {
  constexpr std::int64_t kDefaultEpochs = 3;
  if (precedence["train.epochs"] > precedence["train.max_steps"]) config.max_steps.reset();
  config.epochs =
      config.max_steps ? std::nullopt : std::optional(config.epochs.value_or(kDefaultEpochs));
}

// What the decoder is not given it takes from the encoder, if that was given. The other defaults
// are the paper's under Noam, and BERT's usual fine-tuning rate otherwise.
void settle_rates(Settings& settings) {
  const bool noam = settings.schedule == optim::ScheduleShape::kNoam;
  const RateSettings given = settings.encoder_rate;
  const auto settle = [&](const char* name, RateSettings& group, double noam_rate,
                          std::int64_t noam_warmup) {
    const optim::Schedule schedule{
        settings.schedule, group.rate.value_or(given.rate.value_or(noam ? noam_rate : 5e-5)),
        group.warmup_steps.value_or(given.warmup_steps.value_or(noam ? noam_warmup : 0))};
    group = {schedule.rate, schedule.warmup_steps};
    return train::GroupSchedule{name, schedule};
  };
  settings.run.train.groups = {settle("lr", settings.encoder_rate, 0.002, 20000),
                               settle("decoder_lr", settings.decoder_rate, 0.2, 10000)};
}

void settle_output_lengths(decode::SearchConfig& search, Precedence& precedence) {
  if (search.min_length <= search.max_length) return;
  if (precedence["generate.max_length"] <= precedence["generate.min_length"]) {
    throw InputError("generate.min_length: {} is above generate.max_length, {}", search.min_length,
                     search.max_length);
  }
  log::warn("lowering generate.min_length to generate.max_length, {}", search.max_length);
  search.min_length = search.max_length;
}

void check_agreement(const Settings& settings) {
  if (settings.task.empty()) throw InputError("task: missing; it must be summarization");
  if (settings.device == "cuda")
    throw InputError("device: this build of nlptrain has no CUDA support; use cpu");
  if (settings.precision != "auto" && settings.precision != "fp32")
    throw InputError("precision: only fp32 is supported on CPUs");
  if (settings.run.eval.loss_only && settings.run.eval.metric != "loss") {
    throw InputError("eval.metric: with eval.loss_only it must be loss, not {}",
                     settings.run.eval.metric);
  }
  const tasks::summarization::DataConfig& data = settings.summarization.data;
  for (const auto& [name, split] :
       {std::pair("train", data.train), {"valid", data.valid}, {"test", data.test}}) {
    if (!split.given() && !split.target.empty())
      throw InputError("data.{0}.source: missing, though data.{0}.target is given", name);
  }
}

}  // namespace

void apply_layers(const std::vector<Layer>& layers, const Options& options, Settings& settings) {
  Precedence precedence;
  // The task comes first, because another task's keys would only be reported as unknown.
  for (const Layer& layer : layers) {
    if (layer.values.contains("task"))
      LayerReader(options, precedence, layer.origin, 0).read("task", layer.values["task"]);
  }
  for (std::size_t i = 0; i < layers.size(); ++i)
    LayerReader(options, precedence, layers[i].origin, i + 1).read("", layers[i].values);

  if (settings.run.eval.loss_only && precedence["eval.metric"] == 0)
    settings.run.eval.metric = "loss";
  settings.run.output_dir = settings.output_dir;
  settle_run_length(settings.run.train, precedence);
  settle_rates(settings);
  settle_output_lengths(settings.summarization.search, precedence);
  check_agreement(settings);
}

}  // namespace nlptrain::app
