#include "job.h"

#include "nlptrain/cli/config_file.h"
#include "nlptrain/cli/environment.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/runtime.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/weights/model_format.h"
#include "nlptrain/weights/sharded_files.h"
#include "split_checks.h"

namespace nlptrain::cli {

namespace {

// Of those that this job names: a sweep's trials share their sources.
Json revisions_in(const Json& config, const remote::Sources& sources) {
  Json revisions = Json::object();
  for (const Json& value : config.flatten()) {
    if (!value.is_string()) continue;
    const auto& name = value.get_ref<const std::string&>();
    if (const std::string revision = sources.revision_of(name); !revision.empty())
      revisions[name] = revision;
  }
  return revisions;
}

}  // namespace

Job::Job(const comm::MpiSession& session, const comm::Communicator& ranks,
         const std::vector<Layer>& layers)
    : session_(session), ranks_(ranks), settings_(layers) {
  session_.set_rank_timeout(settings_.common().rank_timeout);
}

comm::ThreadLayout Job::start_runtime() const {
  const CommonSettings& common = settings_.common();
  const auto threads = static_cast<int>(common.threads.value_or(0));
  const comm::ThreadLayout layout =
      comm::plan_threads(ranks_, threads > 0 ? std::optional(threads) : std::nullopt);
  ops::start_runtime(layout.threads, ops::choose_device(ranks_, common.hardware));
  if (common.run.train.virtual_ranks > 0 && threads == 0 && !ops::current_gpu() && !is_dry_run_)
    log::warn("for the same bytes on another rank count, give --threads={} there", layout.threads);
  return layout;
}

train::Run Job::load(remote::Sources& sources, const comm::ThreadLayout& layout,
                     tasks::Purpose purpose) {
  return load(context_for(sources, purpose), layout);
}

tasks::Context Job::context_for(remote::Sources& sources, tasks::Purpose purpose) const {
  const CommonSettings& common = settings_.common();
  return {.ranks = ranks_,
          .purpose = purpose,
          .seed = common.run.seed,
          .cache_folder = common.token_cache,
          .sources = sources,
          .dialect = common.dialect,
          .train = common.run.train,
          .is_dry_run = is_dry_run_,
          .plans_for_gpus = plans_for_gpus_,
          // A run that has begun is past that question.
          .max_unknown = common.is_resuming ? 1 : common.max_unknown,
          .keep = common.keep};
}

train::Run Job::load_synthetic(remote::Sources& sources, const comm::ThreadLayout& layout) {
  // Whole batches, so that no step is a short one. A longer benchmark goes through them again.
  const std::int64_t batches = is_dry_run_ ? 1 : 16;
  const CommonSettings& common = settings_.common();
  tasks::SyntheticPlan& plan = settings_.synthetic();
  // Lengths are not settled yet. With shorter examples there are only fewer batches.
  constexpr std::int64_t kUsualTokens = 64;
  const train::TrainConfig& train = common.run.train;
  plan.examples =
      batches * (train.batch_tokens ? *train.batch_tokens / kUsualTokens + 1 : train.batch_size);
  tasks::Context context = context_for(sources, tasks::Purpose::kTrain);
  context.synthetic = &plan;
  return load(context, layout);
}

train::Run Job::load(const tasks::Context& context, const comm::ThreadLayout& layout) {
  settings_.task().adopt_model(context);
  const bool is_real = context.synthetic == nullptr;
  if (is_real && context.purpose == tasks::Purpose::kTrain && !settings_.common().is_resuming)
    tasks::require_useful_rates(settings_.common());
  if (is_real && context.purpose != tasks::Purpose::kPredict) refuse_mixed_data(settings_, context);
  task_ = settings_.task().load(context);

  const config::Options& options = settings_.options();
  const auto goes_with_model = [&](const config::Option& option) {
    return option.key == "task" || option.key == "data.max_unknown" ||
           settings_.task().goes_with_model(option.key);
  };
  const auto applies = [&](const config::Option& option) {
    const std::string_view command = command_of_key(option.key);
    return command.empty() || (command == "bench" && context.synthetic != nullptr);
  };
  train::RunRecords records{
      .config = remote::without_any_secrets(config::values_of(options, applies)),
      .model_settings = config::values_of(options, goes_with_model),
      .generation = settings_.task().generation_config(),
      .model = remote::without_secrets(settings_.task().model().pretrained),
      .environment = describe_environment(ranks_.size(), layout.threads)};
  records.environment["revisions"] =
      comm::json_from_root(ranks_, [&] { return revisions_in(records.config, context.sources); });
  for (const config::Option& option : options) {
    if (option.on_resume == config::OnResume::kFixed)
      records.identity[option.key] = option.binding.get();
    if (option.key.starts_with("generate.") || option.key.ends_with("_tokenizer") ||
        option.key == "eval.threshold" || option.key == "eval.max_answer_length")
      records.scoring[option.key] = option.binding.get();
  }
  return {ranks_,
          *task_,
          settings_.common().run,
          std::move(records),
          layout.ranks_on_node,
          std::bind_front(&comm::MpiSession::note_step, &session_)};
}

Layer config_layer(const Invocation& invocation) {
  const auto given = invocation.arguments.find("config");
  if (given == invocation.arguments.end()) return {"", Json::object()};
  return {given->second, comm::json_from_root(invocation.ranks, [&] {
            return read_config_file(find_config(given->second));
          })};
}

Layer model_layer(const comm::Communicator& ranks, remote::Sources& sources,
                  const std::string& model) {
  const fs::path folder = tasks::fetch_model(ranks, sources, model, weights::ModelParts::kAll);
  const Json found = comm::json_from_root(ranks, [&] {
    weights::refuse_newer_model(folder);
    const fs::path file = folder / weights::kModelSettingsFile;
    if (fs::exists(file)) return Json::array({file, read_json_object(file)});
    const Json config =
        fs::is_directory(folder) ? read_json_object(folder / "config.json") : Json::object();
    return Json::array({file, Json{{"task", tasks::guess_task(config)}}});
  });
  return {found[0], found[1], /*is_advice=*/true};
}

std::vector<Layer> resuming(const comm::Communicator& ranks, std::vector<Layer> layers,
                            const fs::path& folder) {
  const Json identity = comm::json_from_root(
      ranks, [&] { return folder.empty() ? Json() : train::stored_identity(folder); });
  if (identity.is_null()) return layers;
  const Settings given(layers);
  Json settled = {{"data.text", identity.value("data.text", Json())},
                  {"data.end_records", identity.value("data.end_records", Json(false))}};
  if (given.value_of("data.classes").is_null() && given.value_of("data.label_type") == "auto") {
    for (const char* key : {"data.classes", "data.label_type"})
      settled[key] = identity.value(key, Json());
  }
  if (identity.value("task", Json()) != given.common().task) settled = Json::object();
  layers.insert(layers.begin(), {folder, settled, /*is_advice=*/true, /*is_resumed_run=*/true});
  return layers;
}

bool is_switched_on(const Invocation& invocation, const std::string& name) {
  bool is_on = false;
  if (const auto given = invocation.arguments.find(name); given != invocation.arguments.end())
    blaming("--" + name, [&] { config::truth(is_on).set(given->second); });
  return is_on;
}

bool asks_to_overwrite(const Invocation& invocation) {
  const bool asks = is_switched_on(invocation, "overwrite");
  // The flag was meant for the run before this one.
  if (!asks || comm::from_root(invocation.ranks, [] {
                 return environment_variable("SLURM_RESTART_COUNT").value_or("0");
               }) == "0")
    return asks;
  log::info("Slurm has requeued this job, so it goes on in spite of --overwrite");
  return false;
}

std::string model_in(const comm::Communicator& ranks, const std::string& name) {
  return comm::from_root(ranks, [&] {
    std::error_code ignored;
    const fs::path inner = fs::path(name) / runs::kModel;
    if (!fs::is_directory(name, ignored) || fs::exists(weights::first_safetensors(name)))
      return name;
    if (fs::exists(inner / "config.json")) return inner.string();
    if (runs::holds_training_run(name))
      throw InputError("{}: this run has exported no model", name);
    return name;
  });
}

void refuse_to_overwrite_models(const Settings& settings) {
  const fs::path own = settings.common().run.output_dir / "model";
  weights::refuse_newer_model(own);
  for (const auto& [key, model] : settings.starting_models()) {
    std::error_code ignored;
    if (fs::equivalent(model, own, ignored) ||
        fs::equivalent(model, own.parent_path() / runs::kAdapter, ignored) ||
        fs::equivalent(model, own.string() + ".zip", ignored))
      throw InputError("{}: this run would write over it; choose another output_dir", key);
  }
}

}  // namespace nlptrain::cli
