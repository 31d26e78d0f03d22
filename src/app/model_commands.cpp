// The commands that run a model: train, eval, predict and bench.

#include "delivery.h"
#include "job.h"
#include "nlptrain/app/commands.h"
#include "nlptrain/bench/benchmark.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/io/model_zip.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/train/evaluation.h"
#include "output_file.h"

namespace nlptrain::app {
namespace {

void require(bool holds, const char* message) {
  if (!holds) throw InputError("{}", message);
}

// Launched again, a finished run changes nothing.
void export_zip_once(const fs::path& folder) {
  const fs::path zip = folder / "model.zip";
  if (!fs::exists(zip) || fs::last_write_time(zip) < fs::last_write_time(folder / "results.json"))
    io::write_model_zip(folder / "model", zip);
}

fs::path bench_output(const Invocation& invocation, const fs::path& output_dir) {
  const auto given = invocation.arguments.find("output");
  if (given == invocation.arguments.end()) {
    require(!output_dir.empty(),
            "output_dir: missing; name a folder for bench.json, or give --output");
    return output_dir / "bench.json";
  }
  return given->second;
}

}  // namespace

void train_command(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  Job job(invocation.session, ranks, {config_layer(invocation), {"", invocation.overrides}});
  const CommonSettings& common = job.settings().common();
  const fs::path& folder = common.run.output_dir;
  require(!folder.empty(), "output_dir: missing; name the run's folder");
  job.settings().task().require_data(tasks::Purpose::kTrain);
  if (common.sweep.is_given())
    log::warn("this is one run; `nlptrain sweep` runs the config's sweep");
  schedule_stop(common.deadlines);
  comm::on_root(ranks, [&] { refuse_to_overwrite_models(job.settings()); });
  const Delivery delivery(ranks, common);
  sources::Sources sources(common.sources);

  train::run_training(job.load(sources, job.start_runtime(), tasks::Purpose::kTrain));
  std::vector<std::string> entries = run_records_in("");
  entries.insert(entries.begin(), "model");
  if (common.export_zip) {
    comm::on_root(ranks, [&] { export_zip_once(folder); });
    entries.insert(entries.begin(), "model.zip");
  }
  delivery.copy(entries);
}

void eval_command(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  const Layer file = config_layer(invocation);
  const Layer flags{"", invocation.overrides};
  const Settings given({file, flags});
  const std::string& model = given.task().model().pretrained;
  require(!model.empty(),
          "model.pretrained: missing; name the model to score, such as a run's model/ folder");
  sources::Sources sources(given.common().sources);
  Job job(invocation.session, ranks, {model_layer(ranks, sources, model), file, flags});
  const CommonSettings& common = job.settings().common();
  require(!common.output_dir.empty(), "output_dir: missing; name a folder for the results");
  job.settings().task().require_data(tasks::Purpose::kEvaluate);
  const Delivery delivery(ranks, common);

  print(ranks, to_line(train::run_evaluation(
                   job.load(sources, job.start_runtime(), tasks::Purpose::kEvaluate))) +
                   "\n");
  delivery.copy(run_records_in(train::evaluation_subfolder(common.output_dir)));
}

void predict_command(const Invocation& invocation) {
  const std::string& model = invocation.arguments.at("model");
  const std::string& input = invocation.arguments.at("input");
  const fs::path output = invocation.arguments.at("output");
  require(!model.empty() && !input.empty() && !output.empty(),
          "--model, --input and --output must not be empty");
  sources::Sources sources(settings_in(invocation.overrides).sources);
  Layer trained = model_layer(invocation.ranks, sources, model);
  // GLUE's column names are fixed, but to its model a user's file is like any other.
  if (trained.values.value("task", Json()) == "glue" && invocation.overrides.contains("data.text"))
    trained.values["task"] = "classification";
  Job job(invocation.session, invocation.ranks,
          {trained,
           {"", {{"model.pretrained", model}, {"data.test", input}}},
           {"", invocation.overrides}});
  comm::on_root(invocation.ranks, [&] { check_output_file(output, input); });

  const train::Run run = job.load(sources, job.start_runtime(), tasks::Purpose::kPredict);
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
  Job job(invocation.session, ranks, {config_layer(invocation), {"", invocation.overrides}});
  const CommonSettings& common = job.settings().common();
  const fs::path output = bench_output(invocation, common.run.output_dir);
  comm::on_root(ranks, [&] { check_output_file(output, invocation.arguments.at("config")); });

  sources::Sources sources(common.sources);
  const Json report =
      bench::run_benchmark(job.load_synthetic(sources, job.start_runtime()), common.bench);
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
