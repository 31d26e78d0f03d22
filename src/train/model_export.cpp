#include "model_export.h"

#include <cmath>

#include "nlptrain/checkpoint/checkpoints.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/nn/peft_files.h"
#include "nlptrain/nn/weight_files.h"
#include "nlptrain/parallel/spread.h"
#include "nlptrain/runs/model_card.h"
#include "nlptrain/train/evaluation.h"
#include "nlptrain/weights/adapter_folder.h"
#include "nlptrain/weights/model_files.h"
#include "nlptrain/weights/sharded_files.h"

namespace nlptrain::train {
namespace {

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

// Within a run only the weights change, so replacing the files one by one is as good as atomic.
void write_model(const Run& run, std::int64_t step, const fs::path& model,
                 const fs::path& adapter_folder) {
  Task& task = run.task;
  const RunRecords& records = run.records;
  parallel::with_whole_weights(run.ranks, task.parameters(), [&](const nn::WeightSource& source) {
    const weights::Metadata metadata{{"step", std::to_string(step)}};
    const auto describe = [&](const fs::path& folder) {
      fs::create_directories(folder);
      task.describe_model(folder);
      write_file(folder / weights::kModelSettingsFile, to_document(records.model_settings));
      if (!records.generation.is_null()) write_generation_config(folder, records.generation);
    };
    // The adapter goes first, since the merged model can be made from it again.
    if (!adapter_folder.empty()) {
      io::Staged adapter(adapter_folder);
      describe(adapter.path());
      const fs::path config = adapter.path() / weights::kAdaptedConfigFile;
      fs::rename(adapter.path() / "config.json", config);
      nn::save_adapter(task.parameters(), source, read_json_object(config), adapter.path(),
                       metadata);
      adapter.publish();
    }
    io::Staged staged(model);
    describe(staged.path());
    nn::save_weights(task.parameters(), source, staged.path(),
                     std::llround(run.config.export_shard_gigabytes * 1e9), metadata);
    if (fs::exists(model)) weights::replace_model_weights(staged.path(), model);
    staged.publish();
  });
}

void export_checkpoint(const Run& run, const fs::path& checkpoint, const fs::path& model) {
  nn::Parameters& parameters = run.task.parameters();
  const std::int64_t step =
      checkpoint::load_weights(checkpoint, identity_of(run), run.ranks, parameters);
  if (run.task.calibrates()) {
    const Split& split = *run.task.split("valid");
    run.task.calibrate(evaluate(run.ranks, parameters, split,
                                {data::first_indices(split.size()), run.config.eval.batch_size})
                           .scores);
  }
  write_model(run, step, model);
  Json results = run.records.environment;
  results["best_step"] = step;
  comm::on_root(run.ranks, [&] { runs::write_model_card(model, run.records.config, results); });
}

}  // namespace nlptrain::train
