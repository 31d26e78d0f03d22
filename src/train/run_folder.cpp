#include "nlptrain/train/run_folder.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/html/report.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/model_files.h"
#include "nlptrain/nn/weight_files.h"

namespace nlptrain::train {

bool holds_training_run(const fs::path& folder) {
  return fs::exists(folder / "metrics.jsonl") || fs::exists(folder / "checkpoints");
}

RunFolder::RunFolder(const comm::Communicator& ranks, fs::path path)
    : ranks_(ranks), path_(std::move(path)) {
  comm::on_root(ranks_, [&] {
    io::make_folder(path_);
    if (fs::exists(path_ / "model.safetensors")) {
      throw InputError("output_dir: {} is a model's folder, whose config.json a run would replace",
                       path_.string());
    }
    lock_ = io::FileLock::try_folder(path_);
    if (!lock_) throw InputError("output_dir: another job is using {}", path_.string());
  });
}

Json RunFolder::read_results() const {
  return comm::json_from_root(
      ranks_, [&] { return fs::exists(results()) ? read_json_object(results()) : Json(); });
}

void RunFolder::begin(const Json& config) const {
  comm::on_root(ranks_, [&] {
    blaming("output_dir", [&] { io::require_writable(path_); });
    for (const fs::path& folder : {path_, checkpoints(), path_ / "predictions"})
      io::remove_staged_leftovers(folder);
    fs::remove(results());
    fs::remove(path_ / html::kReportFile);
    // With no log beside it, a config.json is the user's own.
    if (fs::exists(path_ / "config.json") && !fs::exists(path_ / "train.log")) {
      fs::copy_file(path_ / "config.json", path_ / "config.original.json",
                    fs::copy_options::skip_existing);
    }
    io::write_file_atomically(path_ / "config.json", to_document(config));
    log::copy_to_file(path_ / "train.log");
  });
}

void RunFolder::open_metrics(const std::optional<RunState>& restored) {
  comm::on_root(ranks_, [&] {
    metrics_ = std::make_unique<report::MetricsLog>(path_, restored ? restored->step + 1 : 0,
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
void RunFolder::export_model(Task& task, const Json& settings, std::int64_t step) const {
  comm::on_root(ranks_, [&] {
    io::Staged staged(model());
    fs::create_directories(staged.path());
    task.describe_model(staged.path());
    write_file(staged.path() / io::kModelSettingsFile, to_document(settings));
    nn::save_weights(task.parameters(), staged.path(), {{"step", std::to_string(step)}});
    staged.publish();
  });
}

std::optional<std::int64_t> RunFolder::exported_step() const {
  const std::string step = comm::from_root(
      ranks_, [&] { return fs::exists(model()) ? nn::saved_metadata(model())["step"] : ""; });
  return step.empty() ? std::nullopt : std::optional(std::stoll(step));
}

void RunFolder::load_exported_model(nn::Parameters& parameters) const {
  comm::on_root(ranks_, [&] { nn::WeightFiles(model()).read_all(parameters); });
  nn::broadcast_weights(ranks_, parameters);
}

void RunFolder::write_predictions(const std::string& name, const Split& split,
                                  const Evaluation& evaluation) const {
  comm::on_root(ranks_, [&] {
    const fs::path folder = path_ / "predictions";
    fs::create_directories(folder);
    io::write_file_atomically(folder / (name + ".jsonl"), prediction_lines(split, evaluation));
    const NativeOutput native = split.native_output(evaluation.predictions);
    io::write_file_atomically(folder / (name + native.extension), native.content);
  });
}

void RunFolder::write_results(const Json& results) const {
  comm::on_root(ranks_, [&] {
    const std::string document = to_document(results);
    // As a later reader of the file would find them, with null for NaN.
    html::write_report(path_ / html::kReportFile, {html::read_run(path_, Json::parse(document))});
    io::write_file_atomically(this->results(), document);
  });
}

}  // namespace nlptrain::train
