#include "nlptrain/runs/own_files.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/runs/model_card.h"
#include "nlptrain/tools/report/report.h"
#include "nlptrain/weights/adapter_folder.h"
#include "nlptrain/weights/model_files.h"
#include "nlptrain/weights/model_format.h"
#include "nlptrain/weights/safetensors.h"
#include "nlptrain/weights/sharded_files.h"

namespace nlptrain::runs {
namespace {

// Also for a link that leads nowhere, which is still someone's.
bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

// Up to `bytes` from the file's start, or from its end.
std::string edge_of(const fs::path& file, std::uint64_t bytes, bool is_end = false) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return "";
  const InputFile input(file);
  std::string edge(std::min(bytes, input.size()), '\0');
  input.read_at(is_end ? input.size() - edge.size() : 0, std::as_writable_bytes(std::span(edge)));
  return edge;
}

bool has_own_events(const fs::path& file) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(R"({"event":"train","step":)") &&
        line.find(R"("skipped_steps":)") != std::string::npos)
      return true;
    if (line.starts_with(R"({"event":"valid","step":)") &&
        line.find(R"(,"examples":)") != std::string::npos)
      return true;
  }
  return false;
}

// Our exports have a step in their weights' metadata. Nothing if those are missing or damaged.
std::optional<bool> has_step(const fs::path& folder, bool is_adapter = false) {
  try {
    const fs::path weights =
        is_adapter ? folder / weights::kAdapterWeightsFile : weights::first_safetensors(folder);
    if (is_there(weights)) return weights::SafetensorsReader(weights).metadata().contains("step");
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the other files decide.
  }
  return std::nullopt;
}

// `transformers` keeps a config's other keys when it saves the model again, but not the step.
bool is_exported_model(const fs::path& model) {
  if (is_there(model / kConfig) && !object_in(model / kConfig).contains(weights::kModelVersionKey))
    return false;
  return has_step(model).value_or(is_there(model / kConfig) ||
                                  is_there(model / weights::kModelSettingsFile));
}

// PEFT keeps our other files when it saves over an adapter, but not the step.
bool is_exported_adapter(const fs::path& adapter) {
  return has_step(adapter, /*is_adapter=*/true)
      .value_or(is_there(adapter / weights::kAdaptedConfigFile));
}

bool may_export_to(const fs::path& folder) {
  const fs::path model = folder / kModel;
  if (!fs::is_directory(model)) return false;
  if (fs::is_empty(model)) return true;
  if (holds_training_run(folder) && is_exported_model(model)) return true;
  const auto has = [&](const std::string& name) { return is_there(model / name); };
  return holds_any_run(folder) && !has_model(folder) &&
         std::ranges::none_of(weights::usual_model_files(), has);
}

// A split's other file is written after its JSON lines.
bool is_own_predictions(fs::path file) {
  return begins_with(file.replace_extension(".jsonl"), R"({"index":)");
}

void remove_own_curves(const fs::path& folder) {
  // Ours have the time to six places; TensorFlow's and PyTorch's have the host there.
  constexpr std::size_t kPlaces = 6;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    const std::string name = file.filename();
    const std::vector<std::string_view> parts = split(name, ".");
    if (name.starts_with("events.out.tfevents.") && parts.size() > 5 &&
        parts[4].size() == kPlaces && std::ranges::all_of(parts[4], is_ascii_digit))
      fs::remove(file);
  }
}

// Whether the folder's `config.json` is as a run saved it.
bool has_own_config(const fs::path& folder) {
  const Json config = object_in(folder / kConfig);
  return !value_at_key(config, "train.max_skipped_steps").is_null() &&
         !value_at_key(config, "eval.train_batches").is_null() &&
         read_file(folder / kConfig) == to_document(config) &&
         (is_there(folder / kLog) || is_there(folder / kResults) || holds_training_run(folder));
}

}  // namespace

Json object_in(const fs::path& file) {
  std::error_code ignored;
  try {
    return fs::is_regular_file(file, ignored) ? read_json_object(file) : Json::object();
  } catch (const InputError&) {
    return Json::object();
  }
}

bool begins_with(const fs::path& file, std::string_view start) {
  return edge_of(file, start.size()) == start;
}

bool is_own_results(const fs::path& file) {
  const Json results = object_in(file);
  return value_at_key(results, "versions.nlptrain").is_string() ||
         value_at_key(results, "resume.identity").is_object();
}

bool is_own_report(const fs::path& file) {
  return begins_with(file, report::kPageStart);
}

// A zip ends with the names of its members.
bool is_own_model_zip(const fs::path& file) {
  const std::string end = edge_of(file, 1U << 16U, /*is_end=*/true);
  return end.find("SHA256SUMS") != std::string::npos &&
         end.find(weights::kModelSettingsFile) != std::string::npos;
}

bool holds_training_run(const fs::path& folder) {
  return !checkpoint_steps(folder / kCheckpoints).empty() ||
         (fs::is_regular_file(folder / kMetrics) && has_own_events(folder / kMetrics)) ||
         !value_at_key(object_in(folder / kResults), "resume.identity").is_null();
}

bool holds_any_run(const fs::path& folder) {
  return holds_training_run(folder) || is_own_results(folder / kResults) || has_own_config(folder);
}

bool has_model(const fs::path& folder) {
  return fs::exists(weights::first_safetensors(folder / kModel));
}

void refuse_foreign(const fs::path& file, bool is_own, const char* key) {
  if (is_own || !is_there(file)) return;
  throw InputError(
      "{}: {} is not this job's own, and would be replaced; move it, or choose another {}", key,
      file.string(), key);
}

void refuse_foreign_files(const fs::path& folder, const Outputs& outputs) {
  if (is_there(weights::first_safetensors(folder))) {
    throw InputError("output_dir: {} is a model's folder, whose config.json a run would replace",
                     folder.string());
  }
  const bool is_ours = holds_any_run(folder);
  if (outputs.trains) {
    refuse_foreign(folder / kModel, may_export_to(folder));
    refuse_foreign(folder / kMetrics, is_ours || (fs::is_regular_file(folder / kMetrics) &&
                                                  fs::is_empty(folder / kMetrics)));
  }
  if (const fs::path adapter = folder / kAdapter; outputs.has_adapter) {
    refuse_foreign(adapter, fs::is_directory(adapter) &&
                                (fs::is_empty(adapter) ||
                                 (holds_training_run(folder) && is_exported_adapter(adapter))));
  }
  if (outputs.zips)
    refuse_foreign(folder / kModelZip,
                   holds_training_run(folder) && is_own_model_zip(folder / kModelZip));
  refuse_foreign(folder / kResults, is_own_results(folder / kResults));
  refuse_foreign(folder / report::kReportFile,
                 is_ours && is_own_report(folder / report::kReportFile));
  for (const std::string& name : outputs.prediction_files) {
    const fs::path file = folder / kPredictions / name;
    refuse_foreign(file, is_ours && is_own_predictions(file));
  }
}

void save_config(const fs::path& folder, const Json& config) {
  const fs::path file = folder / kConfig;
  const std::string document = to_document(config);
  if (fs::exists(file) && read_file(file) == document) return;
  if (fs::exists(file) && !has_own_config(folder)) {
    fs::path kept = folder / "config.original.json";
    for (int number = 2; fs::exists(kept) && read_file(kept) != read_file(file); ++number)
      kept = folder / fmt::format("config.original-{}.json", number);
    io::write_file_atomically(kept, read_file(file));
    log::info("{} is kept as {}", file.string(), kept.filename().string());
  }
  io::write_file_atomically(file, document);
}

void remove_results(const fs::path& folder) {
  const Json splits = object_in(folder / kResults).value("data", Json::object());
  if (is_own_report(folder / report::kReportFile)) fs::remove(folder / report::kReportFile);
  if (!is_own_results(folder / kResults)) return;
  fs::remove(folder / kResults);
  remove_model_card(folder / kModel);
  if (const fs::path samples = folder / kPredictions / report::kSamplesFile;
      is_own_predictions(samples))
    fs::remove(samples);
  for (const auto& [name, description] : splits.items()) {
    if (name == "train" || !weights::is_plain_name(name)) continue;
    for (const char* extension : {".txt", ".tsv", ".jsonl"}) {
      const fs::path file = folder / kPredictions / (name + extension);
      if (is_own_predictions(file)) fs::remove(file);
    }
  }
}

// What shows the folder to be a run's goes last, so that this can be cut short and done again.
void remove_training_run(const fs::path& folder) {
  if (!holds_any_run(folder)) return;
  if (is_exported_model(folder / kModel)) {
    weights::remove_model_weights(folder / kModel);
    for (const char* name : weights::kExportedFiles) fs::remove(folder / kModel / name);
  }
  if (const fs::path adapter = folder / kAdapter; is_exported_adapter(adapter)) {
    for (const char* name : weights::kExportedFiles) {
      if (name != std::string_view(kConfig) &&
          name != std::string_view(weights::kWeightFiles.front()))
        fs::remove(adapter / name);
    }
    for (const char* name :
         {weights::kAdapterConfigFile, weights::kAdapterWeightsFile, weights::kAdaptedConfigFile})
      fs::remove(adapter / name);
  }
  if (is_own_model_zip(folder / kModelZip)) fs::remove(folder / kModelZip);
  remove_results(folder / kEvaluation);
  remove_results(folder);
  remove_own_curves(folder / "tensorboard");
  for (const std::int64_t step : checkpoint_steps(folder / kCheckpoints))
    fs::remove(folder / kCheckpoints / checkpoint_name(step));
  remove_unused_shards(folder / kCheckpoints);
  fs::remove(folder / kMetrics);
}

}  // namespace nlptrain::runs
