#include "nlptrain/train/run_folder.h"

#include <unistd.h>
#include <algorithm>
#include <array>
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/nn/peft_files.h"
#include "nlptrain/nn/weight_files.h"
#include "nlptrain/parallel/spread.h"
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

// Where this file is, `transformers` looks for the special tokens nowhere else.
void write_generation_config(const fs::path& model, Json settings) {
  const Json config = read_json_object(model / "config.json");
  for (const char* key :
       {"bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"}) {
    if (!settings.contains(key) && !config.value(key, Json()).is_null())
      settings[key] = config[key];
  }
  write_file(model / weights::kGenerationFile, to_document(settings));
}

}  // namespace

runs::Outputs outputs_of(Task& task, bool trains) {
  runs::Outputs outputs{.trains = trains,
                        .has_adapter = trains && task.parameters().lora() != nullptr};
  for (const std::string& name : task.split_names()) {
    const Split* split = task.split(name);
    if (name == "train" || split == nullptr || split->predictor() == nullptr) continue;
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

void RunFolder::open_metrics(const std::optional<checkpoint::RunState>& restored) {
  comm::on_root(ranks_, [&] {
    metrics_ = std::make_unique<telemetry::MetricsLog>(path_, restored ? restored->step + 1 : 0,
                                                       restored && restored->owes_validation);
  });
}

void RunFolder::record(const std::string& event, std::int64_t step, const Json& fields) {
  comm::on_root(ranks_, [&] { metrics_->record(event, step, fields); });
}

void RunFolder::sync_metrics() {
  metrics_->sync();
}

// Within a run only the weights change, so replacing the files one by one is as good as atomic.
void RunFolder::export_model(const Run& run, std::int64_t step) const {
  Task& task = run.task;
  const RunRecords& records = run.records;
  parallel::with_whole_weights(ranks_, task.parameters(), [&](const nn::WeightSource& source) {
    const weights::Metadata metadata{{"step", std::to_string(step)}};
    const auto describe = [&](const fs::path& folder) {
      fs::create_directories(folder);
      task.describe_model(folder);
      write_file(folder / weights::kModelSettingsFile, to_document(records.model_settings));
      if (!records.generation.is_null()) write_generation_config(folder, records.generation);
    };
    // The adapter goes first, since the merged model can be made from it again.
    if (has_adapter_) {
      io::Staged adapter(path_ / runs::kAdapter);
      describe(adapter.path());
      const fs::path config = adapter.path() / weights::kAdaptedConfigFile;
      fs::rename(adapter.path() / "config.json", config);
      nn::save_adapter(task.parameters(), source, read_json_object(config), adapter.path(),
                       metadata);
      adapter.publish();
    }
    io::Staged staged(model());
    describe(staged.path());
    nn::save_weights(task.parameters(), source, staged.path(),
                     std::llround(run.config.export_shard_gigabytes * 1e9), metadata);
    if (fs::exists(model())) weights::replace_model_weights(staged.path(), model());
    staged.publish();
  });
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

void RunFolder::write_results(const Json& results, const Json& config) const {
  comm::on_root(ranks_, [&] {
    fs::remove(path_ / report::kReportFile);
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
