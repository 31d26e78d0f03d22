#include "delivery.h"

#include "job.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/runs/own_files.h"

namespace nlptrain::cli {
namespace {

// A run's own config, and the one that it was launched with, stand for the run.
std::string run_of_config(const fs::path& file, const Settings& given) {
  const fs::path beside = file.has_parent_path() ? file.parent_path() : ".";
  if (file.filename() == runs::kConfig && runs::holds_training_run(beside)) return beside;
  const fs::path& folder = given.common().run.output_dir;
  if (folder.empty() || !runs::holds_training_run(folder)) return "";
  const Json start = value_at_key(runs::object_in(folder / runs::kConfig), "model.pretrained");
  return start == remote::without_any_secrets(given.value_of("model.pretrained")) ? folder.string()
                                                                                  : "";
}

// How the run was scored, on its own data unless the flags name other.
Layer layer_of_run(const comm::Communicator& ranks, const fs::path& run, const Json& flags) {
  const Json saved =
      comm::json_from_root(ranks, [&] { return runs::object_in(run / runs::kConfig); });
  Json values = {{"output_dir", run}};
  if (!saved.contains("data")) return {run, values};
  if (flags.contains("task") && flags["task"] != saved.value("task", Json())) return {run, values};
  for (const char* section : {"data", "eval"}) values[section] = saved.value(section, Json());
  values["data"].erase("tokenizer");
  for (const auto& [key, value] : flags.items()) {
    if (!key.starts_with("data.valid") && !key.starts_with("data.test")) continue;
    for (const char* own : {"train", "valid", "test", "dir", "valid_fraction", "limit", "encoding",
                            "separator", "quoting"})
      values["data"].erase(own);
  }
  return {run / runs::kConfig, values};
}

struct Subject {
  std::string model;
  std::vector<Layer> layers;  // Between the model's and the flags.
};

Subject subject_of(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  Json named = invocation.overrides.value("model.pretrained", Json());
  if (invocation.arguments.contains("model")) {
    if (!named.is_null())
      throw InputError("--model: --model.pretrained is given too; leave one of them out");
    named = invocation.arguments.at("model");
  }
  Subject subject;
  if (invocation.arguments.contains("config")) subject.layers = {config_layer(invocation)};
  if (named.is_null() && !subject.layers.empty()) {
    const Settings given({subject.layers.front(), {"", invocation.overrides}});
    const std::string run = comm::from_root(
        ranks, [&] { return run_of_config(invocation.arguments.at("config"), given); });
    if (!run.empty()) subject.layers.push_back({run, {{"output_dir", run}}});
    named = run.empty() ? given.task().model().pretrained : run;
  }
  if (!named.is_string() || named.get_ref<const std::string&>().empty())
    throw InputError(
        "model.pretrained: missing; name the model to score, or its run's folder, with --model");
  subject.model = model_in(ranks, named);
  if (subject.layers.empty() && subject.model != named.get<std::string>())
    subject.layers = {layer_of_run(ranks, named.get<std::string>(), invocation.overrides)};
  return subject;
}

}  // namespace

void eval_command(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  auto [model, layers] = subject_of(invocation);
  const bool knows_task = !layers.empty() && layers.front().values.contains("task");
  layers.push_back({"", invocation.overrides});
  layers.push_back({"", {{"model.pretrained", model}}});
  remote::Sources sources(knows_task ? Settings(layers).common().sources
                                     : settings_in(invocation.overrides).sources);
  layers.insert(layers.begin(), model_layer(ranks, sources, model));
  Job job(invocation.session, ranks, layers);
  const CommonSettings& common = job.settings().common();
  job.settings().task().require_data(tasks::Purpose::kEvaluate);
  const fs::path& folder = common.run.output_dir;
  if (folder.empty() && !common.copy_to.empty())
    throw InputError("output_dir: missing, and copy_to copies from there");
  comm::on_root(ranks, [&] {
    if (!folder.empty())
      runs::refuse_foreign_files(folder / train::evaluation_subfolder(folder), {});
  });
  const Delivery delivery(ranks, common);
  const train::Run run = job.load(sources, job.start_runtime(), tasks::Purpose::kEvaluate);
  print(ranks, to_line(train::run_evaluation(run)) + "\n");
  delivery.copy(run_records_in(train::evaluation_subfolder(folder)));
}

}  // namespace nlptrain::cli
