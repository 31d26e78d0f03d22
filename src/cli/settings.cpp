#include "nlptrain/cli/settings.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "nlptrain/config/spelling.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/mistakes.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::cli {
namespace {

// Sections are numbered in the order in which a config lists them.
std::ptrdiff_t section_of(const std::string& key) {
  constexpr std::array kSections{"model.", "data.",     "train.",  "distill.", "eval.", "generate.",
                                 "gpu.",   "download.", "mlflow.", "sweep.",   "bench."};
  const auto* section =
      std::ranges::find_if(kSections, [&](const char* name) { return key.starts_with(name); });
  return section == kSections.end() ? -1 : section - kSections.begin();
}

config::Options options_of(CommonSettings& common, tasks::TaskSettings& task) {
  config::Options options = config::concatenate({common_options(common), task.options()});
  std::ranges::stable_sort(options, {},
                           [](const config::Option& option) { return section_of(option.key); });
  return options;
}

void for_each_option(
    const std::function<void(const std::string& task, const config::Option&)>& visit) {
  for (const tasks::TaskKind& kind : tasks::all_task_kinds()) {
    with_options_of(kind, [&](const config::Options& options) {
      for (const config::Option& option : options) visit(kind.name, option);
    });
  }
}

std::vector<std::string> tasks_with(const std::string& key) {
  std::vector<std::string> tasks;
  for_each_option([&](const std::string& task, const config::Option& option) {
    if (option.key == key) tasks.push_back(task);
  });
  return tasks;
}

// A key of another task is not a misspelling, so the message says whose it is.
[[noreturn]] void refuse_unknown(const std::string& place, const std::string& key,
                                 const config::Options& options) {
  std::vector<std::string> keys;
  for (const config::Option& option : options) keys.push_back(option.key);
  const std::string task = std::ranges::find(options, "task", &config::Option::key)->binding.get();
  const std::vector<std::string> owners = tasks_with(key);
  throw InputError("{}: no such key for the task {}{}; {}", place, task,
                   owners.empty() ? "" : fmt::format(" (it is for {})", join(owners, " and ")),
                   config::suggestion(key, keys));
}

std::string place_of(const Layer& layer, const std::string& key) {
  return layer.origin.empty() ? "--" + key : layer.origin + ": " + key;
}

tasks::TaskKind chosen_task(const std::vector<Layer>& layers) {
  for (const Layer& layer : std::views::reverse(layers)) {
    if (layer.values.contains("task"))
      return blaming(place_of(layer, "task"),
                     [&] { return tasks::find_task_kind(layer.values["task"]); });
  }
  throw InputError("task: missing; it must be one of: {}", tasks::task_names());
}

struct LayerReader {
  const config::Options& options;
  tasks::Precedence& precedence;
  const Layer& layer;
  std::size_t number;
  Mistakes& mistakes;

  void read(const std::string& key, const Json& value) {
    mistakes.attempt([&] { read_unguarded(key, value); });
  }

  void read_unguarded(const std::string& key, const Json& value) {
    const auto option = std::ranges::find(options, key, &config::Option::key);
    const bool is_section =
        key.empty() || std::ranges::any_of(options, [&](const config::Option& other) {
          return other.key.starts_with(key + ".");
        });
    const std::string place = place_of(layer, key);
    if (value.is_object() && option != options.end() && is_section) option->binding.set(nullptr);
    if (value.is_object() && (is_section || (option == options.end() && !value.empty()))) {
      for (const auto& [name, inner] : value.items())
        read(key.empty() ? name : fmt::format("{}.{}", key, name), inner);
    } else if (option != options.end()) {
      blaming(place, [&] { option->binding.set(value); });
      precedence[key] = value.is_null() ? 0 : number;
    } else if (!is_section) {
      if (!layer.is_advice) refuse_unknown(place, key, options);
    } else if (!value.is_null()) {
      throw InputError("{}: expected keys with values, got {}", place, value.type_name());
    }
  }
};

void settle_run_length(train::TrainConfig& config, tasks::Precedence& precedence) {
  constexpr double kDefaultEpochs = 3;
  if (precedence["train.batch_size"] > precedence["train.batch_tokens"])
    config.batch_tokens.reset();
  if (precedence["train.epochs"] > precedence["train.max_steps"]) config.max_steps.reset();
  config.epochs =
      config.max_steps ? std::nullopt : std::optional(config.epochs.value_or(kDefaultEpochs));
}

void settle_warm_up(tasks::RateSettings& rate, tasks::Precedence& precedence) {
  if (!rate.warmup_ratio || !rate.warmup_steps) return;
  if (precedence["train.warmup_ratio"] == precedence["train.warmup_steps"])
    throw InputError("train.warmup_ratio: train.warmup_steps is given too; leave one of them out");
  if (precedence["train.warmup_ratio"] > precedence["train.warmup_steps"]) {
    rate.warmup_steps.reset();
  } else {
    rate.warmup_ratio.reset();
  }
}

void settle_caches(CommonSettings& settings) {
  const fs::path chosen = settings.cache_dir.empty()
                              ? environment_variable("NLPTRAIN_CACHE").value_or("")
                              : settings.cache_dir;
  const fs::path usual = user_cache_folder() / "nlptrain";
  settings.token_cache = chosen.empty() ? usual / "tokens" : chosen;
  settings.sources.cache = (chosen.empty() ? usual : chosen) / "downloads";
  if (chosen.empty())
    settings.sources.private_folders = {settings.token_cache, settings.sources.cache};
}

void check_agreement(const CommonSettings& settings) {
  if (settings.sources.offline && settings.sources.refresh)
    throw InputError("download.refresh: download.offline is set too; leave one of them out");
  if (settings.rate_batch_size && settings.run.train.batch_tokens)
    throw InputError(
        "train.lr_batch_size: it counts examples, and train.batch_tokens is set; leave it out");
  if (!remote::Url::parse(settings.output_dir).scheme.empty())
    throw InputError("output_dir: expected a local folder; copy_to takes an s3:// address");
  if (const std::string& uri = settings.run.mlflow.uri;
      !uri.empty() && !remote::Url::parse(uri).is_http())
    throw InputError("mlflow.uri: expected a tracking server's http:// or https:// address");
  if (settings.run.eval.loss_only && settings.run.eval.metric != "loss") {
    throw InputError("eval.metric: with eval.loss_only it must be loss, not {}",
                     settings.run.eval.metric);
  }
}

}  // namespace

Settings::Settings(const std::vector<Layer>& layers)
    : task_(chosen_task(layers).make_settings(common_)), options_(options_of(common_, *task_)) {
  common_.task = chosen_task(layers).name;
  tasks::Precedence precedence;
  Mistakes mistakes;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    Json values = layers[i].values;
    common_.is_resuming = common_.is_resuming || layers[i].is_resumed_run;
    // What a model read before its input, and how it searched, were for its own task.
    if (layers[i].is_advice && values.value("task", Json()) != common_.task) {
      values.erase("generate");
      if (values.contains("data") && values["data"].is_object()) values["data"].erase("prefix");
    }
    values.erase("task");
    LayerReader{options_, precedence, layers[i], i + 1, mistakes}.read("", values);
  }
  mistakes.raise();

  if (common_.run.eval.loss_only && precedence["eval.metric"] == 0)
    common_.run.eval.metric = "loss";
  common_.run.output_dir = common_.output_dir;
  settle_run_length(common_.run.train, precedence);
  settle_warm_up(common_.rate, precedence);
  common_.has_adapters = task_->model().lora.rank > 0;
  task_->settle(precedence);
  tasks::scale_rates(common_);
  settle_caches(common_);
  check_agreement(common_);
}

Json Settings::value_of(const std::string& key) const {
  const auto option = std::ranges::find(options_, key, &config::Option::key);
  return option != options_.end() && option->binding.get ? option->binding.get() : Json();
}

std::map<std::string, std::string> Settings::starting_models() const {
  std::map<std::string, std::string> models;
  for (const char* key : {"model.pretrained", "distill.teacher"}) {
    if (const Json model = value_of(key); model.is_string()) models[key] = model;
  }
  return models;
}

CommonSettings settings_in(const Json& flags) {
  Json values = {{"task", tasks::all_task_kinds().front().name}};
  for (const auto& [key, value] : flags.items()) {
    if (key == "cache_dir" || key == "data.encoding" || key.starts_with("download."))
      values[key] = value;
  }
  return Settings({{"", values}}).common();
}

void with_options_of(const tasks::TaskKind& kind,
                     const std::function<void(const config::Options&)>& use) {
  CommonSettings common;
  const auto task = kind.make_settings(common);
  use(options_of(common, *task));
}

std::vector<KeyDescription> all_keys() {
  std::vector<KeyDescription> keys;
  std::map<std::string, std::vector<std::string>> owners;
  for_each_option([&](const std::string& task, const config::Option& option) {
    std::vector<std::string>& tasks = owners[option.key];
    if (tasks.empty())
      keys.push_back(
          {option.key, option.help, option.binding.is_switch(), option.binding.is_whole()});
    tasks.push_back(task);
  });
  std::ranges::stable_sort(keys, {}, [](const KeyDescription& one) { return section_of(one.key); });
  for (KeyDescription& one : keys) {
    if (owners[one.key].size() < tasks::all_task_kinds().size())
      one.help += fmt::format(" ({})", join(owners[one.key], ", "));
  }
  return keys;
}

}  // namespace nlptrain::cli
