#include <unistd.h>

#include "job.h"

#include "nlptrain/cli/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/train/predictions.h"
#include "output_file.h"

namespace nlptrain::cli {
namespace {

train::PredictionWriter::Form form_of(const fs::path& output, bool names_kept_columns) {
  using enum train::PredictionWriter::Form;
  const std::string extension = io::extension_of(output);
  if (extension == ".jsonl") return kJsonLines;
  if (extension == ".csv") return kCsv;
  if (extension == ".tsv") return kTsv;
  return names_kept_columns ? kNativeWithKept : kNative;
}

std::vector<fs::path> files_read(const remote::Sources& sources, const std::string& input,
                                 const std::string& model, const fs::path& model_folder) {
  std::vector<fs::path> files = blaming("--input", [&] { return sources.local_files(input); });
  if (!fs::is_directory(model_folder)) return files;
  std::ranges::move(weights::weight_files(model_folder), std::back_inserter(files));
  for (const std::string& name : weights::usual_model_files()) files.push_back(model_folder / name);
  for (const std::string name : weights::kWeightFiles)
    files.push_back(model_folder / (name + weights::kIndexSuffix));
  if (model_folder != model)
    std::ranges::move(sources.local_files(model), std::back_inserter(files));
  return files;
}

}  // namespace

void predict_command(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  const std::string& input = invocation.arguments.at("input");
  const fs::path output = invocation.arguments.at("output");
  if (invocation.arguments.at("model").empty() || input.empty() || output.empty())
    throw InputError("--model, --input and --output must not be empty");
  const std::string model = model_in(ranks, invocation.arguments.at("model"));
  remote::Sources sources(settings_in(invocation.overrides).sources);
  Layer trained = model_layer(ranks, sources, model);
  // GLUE's column names are fixed, but to its model a user's file is like any other.
  if (trained.values.value("task", Json()) == "glue" && invocation.overrides.contains("data.text"))
    trained.values["task"] = "classification";
  Job job(invocation.session, ranks,
          {trained,
           {"", {{"model.pretrained", model}, {"data.test", input}}},
           {"", invocation.overrides}});
  const fs::path folder = tasks::fetch_model(ranks, sources, model, weights::ModelParts::kAll);
  comm::on_root(ranks,
                [&] { check_output_file(output, files_read(sources, input, model, folder)); });

  const train::Run run = job.load(sources, job.start_runtime(), tasks::Purpose::kPredict);
  const train::Split& split = *run.task.split("test");
  std::optional<OutputTarget> target;
  std::unique_ptr<train::PredictionWriter> writer;
  comm::on_root(ranks, [&] {
    writer = std::make_unique<train::PredictionWriter>(
        *split.predictor(), form_of(output, !job.settings().common().keep.empty()),
        target.emplace(output).path());
  });
  // mpirun would move the end of a block of predictions onto a line of progress that followed it,
  // and on a terminal they would be written over the bar.
  std::optional<log::Diversion> silence;
  if (output == "-" &&
      (environment_variable("OMPI_COMM_WORLD_SIZE") || ::isatty(STDOUT_FILENO) != 0))
    silence.emplace(false);
  train::stream_predictions(ranks, run.task.parameters(), split, run.config.eval.batch_size,
                            writer.get());
  comm::on_root(ranks, [&] { target.value().publish(); });
}

}  // namespace nlptrain::cli
