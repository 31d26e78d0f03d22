#include "job.h"

#include "nlptrain/app/config_file.h"
#include "nlptrain/app/environment.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/io/model_format.h"
#include "nlptrain/io/url.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/runtime.h"

namespace nlptrain::app {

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
  const CommonSettings& common = settings_.common();
  return load({ranks_, purpose, common.run.seed, common.token_cache, sources}, layout);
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
  return load({ranks_, tasks::Purpose::kTrain, common.run.seed, common.token_cache, sources, &plan},
              layout);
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
