#include "job.h"

#include "nlptrain/app/config_file.h"
#include "nlptrain/app/environment.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/io/model_format.h"
#include "nlptrain/io/url.h"
#include "nlptrain/models/gpt2_config.h"
#include "nlptrain/models/t5_config.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/runtime.h"

namespace nlptrain::app {
namespace {

// For a model that nlptrain did not export. Loading it will say if it is not fit for the task.
std::string guess_task(const fs::path& folder) {
  const Json config =
      fs::is_directory(folder) ? read_json_object(folder / "config.json") : Json::object();
  if (config.contains("decoder")) return "summarization";
  if (models::is_t5_config(config)) return "translation";
  const std::string architectures = to_line(config.value("architectures", Json()));
  const bool models_language = architectures.find("LM") != std::string::npos ||
                               architectures.find("PreTraining") != std::string::npos;
  return models_language || models::is_gpt2_config(config) ? "lm" : "classification";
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
  return layout;
}

train::Run Job::load(sources::Sources& sources, const comm::ThreadLayout& layout,
                     tasks::Purpose purpose) {
  return load(context_for(sources, purpose), layout);
}

train::Run Job::load_dry(sources::Sources& sources, const comm::ThreadLayout& layout,
                         tasks::Purpose purpose) {
  tasks::Context context = context_for(sources, purpose);
  context.is_dry_run = true;
  return load(context, layout);
}

tasks::Context Job::context_for(sources::Sources& sources, tasks::Purpose purpose) const {
  const CommonSettings& common = settings_.common();
  return {.ranks = ranks_,
          .purpose = purpose,
          .seed = common.run.seed,
          .cache_folder = common.token_cache,
          .sources = sources,
          .dialect = common.dialect,
          .optimizer = common.run.train.optimizer.method};
}

train::Run Job::load_synthetic(sources::Sources& sources, const comm::ThreadLayout& layout) {
  // Whole batches, so that no step is a short one. A longer benchmark goes through them again.
  constexpr std::int64_t kBatches = 16;
  const CommonSettings& common = settings_.common();
  tasks::SyntheticPlan& plan = settings_.synthetic();
  // Lengths are not settled yet. With shorter examples there are only fewer batches.
  constexpr std::int64_t kUsualTokens = 64;
  const train::TrainConfig& train = common.run.train;
  plan.examples =
      kBatches * (train.batch_tokens ? *train.batch_tokens / kUsualTokens + 1 : train.batch_size);
  tasks::Context context = context_for(sources, tasks::Purpose::kTrain);
  context.synthetic = &plan;
  return load(context, layout);
}

train::Run Job::load(const tasks::Context& context, const comm::ThreadLayout& layout) {
  task_ = settings_.task().load(context);

  const Options& options = settings_.options();
  const auto goes_with_model = [&](const Option& option) {
    return option.key == "task" || settings_.task().goes_with_model(option.key);
  };
  const auto applies = [&](const Option& option) {
    const std::string_view command = command_of_key(option.key);
    return command.empty() || (command == "bench" && context.synthetic != nullptr);
  };
  train::RunRecords records{.config = io::without_any_secrets(values_of(options, applies)),
                            .model_settings = values_of(options, goes_with_model),
                            .environment = describe_environment(ranks_.size(), layout.threads)};
  for (const Option& option : options) {
    if (option.on_resume == OnResume::kFixed) records.identity[option.key] = option.binding.get();
  }
  return {ranks_,
          *task_,
          settings_.common().run,
          std::move(records),
          layout.ranks_on_node,
          std::bind_front(&comm::MpiSession::note_step, &session_)};
}

Layer config_layer(const Invocation& invocation) {
  const std::string& path = invocation.arguments.at("config");
  return {path, comm::json_from_root(invocation.ranks, [&] { return read_config_file(path); })};
}

Layer model_layer(const comm::Communicator& ranks, sources::Sources& sources,
                  const std::string& model) {
  const fs::path folder = sources.model(ranks, model, io::ModelParts::kAll);
  const Json found = comm::json_from_root(ranks, [&] {
    io::refuse_newer_model(folder);
    const fs::path file = folder / io::kModelSettingsFile;
    return Json::array(
        {file, fs::exists(file) ? read_json_object(file) : Json{{"task", guess_task(folder)}}});
  });
  return {found[0], found[1], /*is_advice=*/true};
}

void refuse_to_overwrite_models(const Settings& settings) {
  const fs::path own = settings.common().run.output_dir / "model";
  io::refuse_newer_model(own);
  for (const auto& [key, model] : settings.starting_models()) {
    std::error_code ignored;
    if (fs::equivalent(model, own, ignored) ||
        fs::equivalent(model, own.string() + ".zip", ignored))
      throw InputError("{}: this run would write over it; choose another output_dir", key);
  }
}

}  // namespace nlptrain::app
