#include "nlptrain/train/run_folder.h"

#include <unistd.h>
#include <algorithm>
#include <array>
#include "model_export.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/nn/weight_files.h"
#include "nlptrain/parallel/spread.h"
#include "nlptrain/runs/model_card.h"
#include "nlptrain/tools/report/report.h"
#include "nlptrain/train/predictions.h"
#include "nlptrain/weights/adapter_folder.h"
#include "nlptrain/weights/model_files.h"
#include "nlptrain/weights/sharded_files.h"

namespace nlptrain::train {

namespace {

// Empty if the file is not there.
std::string step_in(const fs::path& file) {
  if (!fs::exists(file)) return "";
  weights::Metadata metadata = weights::SafetensorsReader(file).metadata();
  return metadata["step"];
}

}  // namespace

runs::Outputs outputs_of(Task& task, bool trains) {
  runs::Outputs outputs{.trains = trains,
                        .has_adapter = trains && task.parameters().lora() != nullptr};
  for (const std::string& name : task.split_names()) {
    const Split* split = task.split(name);
    if (name == "train" || split == nullptr) continue;
    if (split->survey().has_samples()) outputs.prediction_files.emplace_back(report::kSamplesFile);
    if (split->predictor() == nullptr) continue;
    outputs.prediction_files.push_back(name + ".jsonl");
    outputs.prediction_files.push_back(name + split->predictor()->native_form().extension);
  }
  return outputs;
}

RunFolder::RunFolder(const comm::Communicator& ranks, fs::path path, const runs::Outputs& outputs)
    : ranks_(ranks), path_(std::move(path)), has_adapter_(outputs.has_adapter) {
  comm::on_root(ranks_, [&] {
    io::make_folder(path_);
    lock_ = io::FileLock::try_folder(path_);
    if (!lock_) throw InputError("output_dir: another job is using {}", path_.string());
    runs::refuse_foreign_files(path_, outputs);
  });
}

Json RunFolder::read_results() const {
  return comm::json_from_root(
      ranks_, [&] { return fs::exists(results()) ? read_json_object(results()) : Json(); });
}

void RunFolder::reopen() const {
  comm::on_root(ranks_, [&] {
    blaming("output_dir", [&] { io::require_writable(path_); });
    for (const fs::path& folder : {path_, checkpoints(), path_ / runs::kPredictions})
      io::remove_staged_leftovers(folder);
    log::copy_to_file(path_ / runs::kLog);
  });
}

void RunFolder::begin(const Json& config) const {
  comm::on_root(ranks_, [&] {
    blaming("output_dir", [&] { io::require_writable(path_); });
    runs::remove_results(path_);
    runs::save_config(path_, config);
  });
  reopen();
}

void RunFolder::open_metrics(const Run& run, const std::optional<checkpoint::RunState>& restored) {
  comm::on_root(ranks_, [&] {
    metrics_ = std::make_unique<telemetry::MetricsLog>(path_, restored ? restored->step + 1 : 0,
                                                       restored && restored->owes_validation);
    if (run.config.mlflow.uri.empty()) return;
    const fs::path folder = fs::canonical(path_);
    tracker_ = std::make_unique<remote::MlflowRun>(
        run.config.mlflow, remote::MlflowRun::Identity{.name = folder.filename(),
                                                       .key = Hasher().add(folder.native()).hex(),
                                                       .is_resumed = restored.has_value(),
                                                       .parameters = run.records.config});
  });
}

void RunFolder::record(const std::string& event, std::int64_t step, const Json& fields) {
  comm::on_root(ranks_, [&] {
    metrics_->record(event, step, fields);
    if (tracker_) tracker_->record(event, step, fields);
  });
}

void RunFolder::end_tracking(const Json& results) {
  comm::on_root(ranks_, [&] {
    if (!tracker_) return;
    const Json splits = value_at_key(results, "data");
    for (const auto& [split, description] : splits.items()) {
      if (results.contains(split))
        tracker_->record("final/" + split, results["step"], results[split]);
    }
    std::exchange(tracker_, nullptr)->end(results.is_null() ? "KILLED" : "FINISHED");
  });
}

void RunFolder::sync_metrics() {
  metrics_->sync();
}

void RunFolder::export_model(const Run& run, std::int64_t step) const {
  write_model(run, step, model(), has_adapter_ ? path_ / runs::kAdapter : fs::path());
}

bool RunFolder::has_whole_model(const Json& settings) const {
  return comm::json_from_root(ranks_, [&] {
    const auto has = [&](const char* name) { return fs::exists(model() / name); };
    return Json(
        std::ranges::all_of(
            std::array{"config.json", "tokenizer_config.json", weights::kModelSettingsFile}, has) &&
        runs::has_model(path_) && !weights::has_interim_weights(model()) &&
        (has("tokenizer.json") || std::ranges::all_of(weights::kMarianFiles, has)) &&
        (!has_adapter_ ||
         step_in(adapter_weights()) == step_in(weights::first_safetensors(model()))) &&
        (settings.is_null() || runs::object_in(model() / weights::kModelSettingsFile) == settings));
  });
}

std::optional<std::int64_t> RunFolder::exported_step() const {
  const std::string step = comm::from_root(ranks_, [&] {
    if (has_adapter_ && runs::has_model(path_) && !fs::exists(adapter_weights())) {
      throw InputError(
          "output_dir: {} is gone, and the run cannot go on from the merged model; put it back, or "
          "start afresh with --overwrite",
          adapter_weights().string());
    }
    return step_in(has_adapter_ ? adapter_weights() : weights::first_safetensors(model()));
  });
  return step.empty() ? std::nullopt : std::optional(std::stoll(step));
}

void RunFolder::load_exported_model(nn::Parameters& parameters) const {
  std::unique_ptr<nn::WeightFiles> files;
  parallel::load_weights(ranks_, parameters, parameters.saved_tensors(), [&](auto tensors) {
    if (!files)
      files = std::make_unique<nn::WeightFiles>(has_adapter_ ? path_ / runs::kAdapter : model());
    files->read_all(tensors);
  });
}

fs::path RunFolder::adapter_weights() const {
  return path_ / runs::kAdapter / weights::kAdapterWeightsFile;
}

void RunFolder::write_predictions(const std::string& name, const Predictor& predictor,
                                  const Evaluation& evaluation) const {
  comm::on_root(ranks_, [&] {
    const fs::path folder = path_ / runs::kPredictions;
    fs::create_directories(folder);
    using enum PredictionWriter::Form;
    for (const auto form : {kJsonLines, kNative}) {
      const fs::path file =
          folder / (name + (form == kNative ? predictor.native_form().extension : ".jsonl"));
      // A later run would not know an empty file for its own.
      if (std::ranges::none_of(evaluation.predictions,
                               std::bind_front(&Predictor::has_output, &predictor))) {
        fs::remove(file);
        continue;
      }
      io::Staged staged(file);
      PredictionWriter writer(predictor, form, staged.path());
      writer.write(evaluation);
      writer.close();
      staged.publish();
    }
  });
}

void RunFolder::write_samples(const Json& samples) const {
  comm::on_root(ranks_, [&] {
    std::string lines;
    for (const Json& sample : samples) lines += to_line(sample) + "\n";
    if (lines.empty()) return;
    fs::create_directories(path_ / runs::kPredictions);
    io::write_file_atomically(path_ / runs::kPredictions / report::kSamplesFile, lines);
  });
}

void RunFolder::write_results(const Json& results, const Json& config) const {
  comm::on_root(ranks_, [&] {
    fs::remove(path_ / report::kReportFile);
    if (results.contains("best_step")) runs::write_model_card(model(), config, results);
    io::write_file_atomically(this->results(), to_document(results));
    runs::save_config(path_, config);
  });
  write_report();
}

void RunFolder::write_report() const {
  comm::on_root(ranks_, [&] {
    const fs::path file = path_ / report::kReportFile;
    if (!fs::exists(file) && ::access(path_.c_str(), W_OK) == 0)
      report::write_report(file, {report::read_run(path_)});
  });
}

}  // namespace nlptrain::train
