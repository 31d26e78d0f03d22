// The commands that run a model: train, eval, predict and bench.

#include <unistd.h>

#include "nlptrain/app/commands.h"
#include "nlptrain/app/config_file.h"
#include "nlptrain/app/environment.h"
#include "nlptrain/app/settings.h"
#include "nlptrain/bench/benchmark.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/thread_layout.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/hub.h"
#include "nlptrain/io/model_format.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/models/gpt2_config.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/ops/runtime.h"
#include "nlptrain/train/evaluation.h"
#include "nlptrain/train/run.h"

namespace nlptrain::app {
namespace {

// Settings, and the task that is loaded by them.
class Job {
 public:
  Job(const Invocation& invocation, const std::vector<Layer>& layers)
      : session_(invocation.session), ranks_(invocation.ranks), settings_(layers) {
    session_.set_rank_timeout(settings_.common().rank_timeout);
  }

  [[nodiscard]] const Settings& settings() const { return settings_; }

  // Starts the threads, and loads the model and the data.
  train::Run load(tasks::Purpose purpose, tasks::SyntheticPlan* synthetic = nullptr) {
    const CommonSettings& common = settings_.common();
    const auto threads = static_cast<int>(common.threads.value_or(0));
    const comm::ThreadLayout layout =
        comm::plan_threads(ranks_, threads > 0 ? std::optional(threads) : std::nullopt);
    ops::start_runtime(layout.threads, ops::choose_device(ranks_, common.hardware));
    const fs::path cache = common.cache_dir.empty()
                               ? environment_variable("NLPTRAIN_CACHE")
                                     .value_or(user_cache_folder() / "nlptrain" / "tokens")
                               : common.cache_dir;
    task_ = settings_.task().load({ranks_, purpose, common.run.seed, cache, synthetic});

    const Options& options = settings_.options();
    const auto goes_with_model = [&](const Option& option) {
      return option.key == "task" || settings_.task().goes_with_model(option.key);
    };
    const auto applies = [&](const Option& option) {
      return synthetic != nullptr || !is_bench_key(option.key);
    };
    train::RunRecords records{.config = values_of(options, applies),
                              .model_settings = values_of(options, goes_with_model),
                              .environment = describe_environment(ranks_.size(), layout.threads)};
    for (const Option& option : options) {
      if (option.on_resume == OnResume::kFixed) records.identity[option.key] = option.binding.get();
    }
    return {ranks_,
            *task_,
            common.run,
            std::move(records),
            layout.ranks_on_node,
            std::bind_front(&comm::MpiSession::note_step, &session_)};
  }

  train::Run load_synthetic() {
    // Whole batches, so that no step is a short one. A longer benchmark goes through them again.
    constexpr std::int64_t kBatches = 16;
    tasks::SyntheticPlan& plan = settings_.synthetic();
    plan.examples = kBatches * settings_.common().run.train.batch_size;
    return load(tasks::Purpose::kTrain, &plan);
  }

 private:
  const comm::MpiSession& session_;
  const comm::Communicator& ranks_;
  Settings settings_;
  std::unique_ptr<train::Task> task_;
};

Layer config_layer(const Invocation& invocation) {
  const std::string& path = invocation.arguments.at("config");
  return {path, comm::json_from_root(invocation.ranks, [&] { return read_config_file(path); })};
}

// For a model that nlptrain did not export. Loading it will say if it is not fit for the task.
std::string guess_task(const fs::path& folder) {
  const Json config =
      fs::is_directory(folder) ? read_json_object(folder / "config.json") : Json::object();
  if (config.contains("decoder")) return "summarization";
  const std::string architectures = to_line(config.value("architectures", Json()));
  const bool models_language = architectures.find("LM") != std::string::npos ||
                               architectures.find("PreTraining") != std::string::npos;
  return models_language || models::is_gpt2_config(config) ? "lm" : "classification";
}

// The settings that a model was trained with, which are the defaults for using it.
Layer model_layer(const comm::Communicator& ranks, const std::string& model) {
  const Json found = comm::json_from_root(ranks, [&] {
    const fs::path folder =
        io::locate_model(model, io::ModelParts::kAll, io::Hub::from_environment());
    io::refuse_newer_model(folder);
    const fs::path file = folder / io::kModelSettingsFile;
    return Json::array(
        {file, fs::exists(file) ? read_json_object(file) : Json{{"task", guess_task(folder)}}});
  });
  return {found[0], found[1], /*is_advice=*/true};
}

void require(bool holds, const char* message) {
  if (!holds) throw InputError("{}", message);
}

// Before the long wait rather than after it.
void check_output_file(const fs::path& output, const fs::path& input) {
  if (output == "-") return;
  std::error_code ignored;
  if (fs::is_directory(output)) throw InputError("--output: {} is a folder", output.string());
  if (fs::equivalent(output, input, ignored))
    throw InputError("--output: {} is the input too", output.string());
  io::make_folder(output.parent_path());
  const fs::path written = fs::exists(output) ? output : fs::absolute(output).parent_path();
  if (::access(written.c_str(), W_OK) != 0)
    throw InputError("--output: {}: {}", output.string(), system_error_text());
}

void write_output_file(const fs::path& output, std::string_view content) {
  // Renaming a file over a link or a device would replace that instead of writing to it.
  const bool is_special =
      output == "-" || (fs::exists(output) && !fs::is_regular_file(fs::symlink_status(output)));
  (is_special ? write_file : io::write_file_atomically)(output, content);
}

fs::path bench_output(const Invocation& invocation, const fs::path& output_dir) {
  const auto given = invocation.arguments.find("output");
  if (given == invocation.arguments.end()) {
    require(!output_dir.empty(),
            "output_dir: missing; name a folder for bench.json, or give --output");
    return output_dir / "bench.json";
  }
  require(!given->second.empty(), "--output must not be empty");
  return given->second;
}

}  // namespace

void train_command(const Invocation& invocation) {
  Job job(invocation, {config_layer(invocation), {"", invocation.overrides}});
  const Settings& settings = job.settings();
  require(!settings.common().output_dir.empty(), "output_dir: missing; name the run's folder");
  settings.task().require_data(tasks::Purpose::kTrain);
  schedule_stop(settings.common().deadlines);
  comm::on_root(invocation.ranks, [&] {
    io::refuse_newer_model(settings.common().run.output_dir / "model");
    for (const Option& option : settings.options()) {
      if (option.key != "model.pretrained" && option.key != "distill.teacher") continue;
      const Json model = option.binding.get();
      std::error_code ignored;
      if (model.is_string() && fs::equivalent(model.get<std::string>(),
                                              settings.common().run.output_dir / "model", ignored))
        throw InputError("{}: this run would write over it; choose another output_dir", option.key);
    }
  });
  train::run_training(job.load(tasks::Purpose::kTrain));
}

void eval_command(const Invocation& invocation) {
  const Layer file = config_layer(invocation);
  const Layer flags{"", invocation.overrides};
  const std::string model = Settings({file, flags}).task().model().pretrained;
  require(!model.empty(),
          "model.pretrained: missing; name the model to score, such as a run's model/ folder");
  Job job(invocation, {model_layer(invocation.ranks, model), file, flags});
  require(!job.settings().common().output_dir.empty(),
          "output_dir: missing; name a folder for the results");
  job.settings().task().require_data(tasks::Purpose::kEvaluate);
  print(invocation.ranks,
        to_line(train::run_evaluation(job.load(tasks::Purpose::kEvaluate))) + "\n");
}

void predict_command(const Invocation& invocation) {
  const std::string& model = invocation.arguments.at("model");
  const std::string& input = invocation.arguments.at("input");
  const fs::path output = invocation.arguments.at("output");
  require(!model.empty() && !input.empty() && !output.empty(),
          "--model, --input and --output must not be empty");
  Layer trained = model_layer(invocation.ranks, model);
  // GLUE's column names are fixed, but to its model a user's file is like any other.
  if (trained.values.value("task", Json()) == "glue" && invocation.overrides.contains("data.text"))
    trained.values["task"] = "classification";
  Job job(invocation, {trained,
                       {"", {{"model.pretrained", model}, {"data.test", input}}},
                       {"", invocation.overrides}});
  comm::on_root(invocation.ranks, [&] { check_output_file(output, input); });

  const train::Run run = job.load(tasks::Purpose::kPredict);
  const train::Split& split = *run.task.split("test");
  const ops::RoundedWeights rounded(run.task.parameters().values());
  const train::Evaluation evaluation =
      train::evaluate(run.ranks, split,
                      {.examples = data::first_indices(split.size()),
                       .batch_size = run.config.eval.batch_size,
                       .with_scores = false});
  comm::on_root(run.ranks, [&] {
    const std::string content = io::extension_of(output) == ".jsonl"
                                    ? train::prediction_lines(split, evaluation)
                                    : split.native_output(evaluation.predictions).content;
    write_output_file(output, content);
  });
}

void bench_command(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  Job job(invocation, {config_layer(invocation), {"", invocation.overrides}});
  const CommonSettings& common = job.settings().common();
  const fs::path output = bench_output(invocation, common.run.output_dir);
  comm::on_root(ranks, [&] { check_output_file(output, invocation.arguments.at("config")); });

  const Json report = bench::run_benchmark(job.load_synthetic(), common.bench);
  comm::on_root(ranks, [&] { write_output_file(output, to_document(report)); });
  const std::string summary = bench::summarise(report);
  if (output == "-") {
    log::info("finished\n{}", trim(summary));
  } else {
    log::info("finished; the report is in {}", output.string());
    print(ranks, summary);
  }
}

}  // namespace nlptrain::app
