#include "nlptrain/config/spelling.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>

#include "nlptrain/core/strings.h"

namespace nlptrain::config {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == to[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string nearest(const std::string& lowered, const std::vector<std::string>& names) {
  return std::ranges::min(names, {}, [&](const std::string& name) {
    const std::size_t whole_distance = edit_distance(lowered, name);
    // A teacher's keys repeat the names of more usual ones.
    if (name == "distill." + lowered) return std::pair<std::size_t, std::size_t>(2, SIZE_MAX);
    // A right name in the wrong section is nearer than a wrong name in the right one.
    return split(lowered, ".").back() == split(name, ".").back()
               ? std::pair(std::min<std::size_t>(whole_distance, 2), whole_distance)
               : std::pair(whole_distance, whole_distance);
  });
}

struct ForeignKey {
  const char* theirs;
  const char* ours;  // Empty if there is none.
  const char* note = "";
};

constexpr const char* kGlobalBatch = "it is the whole batch, over all ranks and accumulation steps";
constexpr const char* kAlways = "a run trains, validates and tests on the splits that it is given";

// Those of Hugging Face's Trainer, its example scripts, TRL and PEFT, whose spelling is no help.
constexpr auto kForeignKeys = std::to_array<ForeignKey>({
    {"model_name_or_path", "model.pretrained"},
    {"model_name_or_path", "model"},
    {"model_revision", "model.pretrained", "it takes NAME@REVISION"},
    {"tokenizer_name", "data.tokenizer"},
    {"task_name", "data.name"},
    {"dataset_name", "data.train", "it takes hf://datasets/OWNER/NAME/PATH"},
    {"train_file", "data.train"},
    {"validation_file", "data.valid"},
    {"test_file", "data.test"},
    {"validation_split_percentage", "data.valid_fraction", "it is a share, as in 0.05"},
    {"max_seq_length", "data.max_length"},
    {"max_length", "data.max_length"},
    {"max_source_length", "data.max_length"},
    {"block_size", "data.max_length"},
    {"max_train_samples", "data.limit"},
    {"max_eval_samples", "eval.max_examples"},
    {"text_column", "data.article_column"},
    {"text_column_names", "data.text"},
    {"dataset_text_field", "data.text"},
    {"label_column_name", "data.label"},
    {"source_prefix", "data.prefix"},
    {"doc_stride", "data.stride"},
    {"mlm_probability", "data.mask_rate"},
    {"assistant_only_loss", "data.train_on"},
    {"completion_only_loss", "data.train_on"},
    {"chat_template_path", "data.chat_template"},
    {"per_device_train_batch_size", "train.batch_size", kGlobalBatch},
    {"gradient_accumulation_steps", "train.batch_size", kGlobalBatch},
    {"per_device_eval_batch_size", "eval.batch_size"},
    {"learning_rate", "train.lr"},
    {"num_train_epochs", "train.epochs"},
    {"lr_scheduler_type", "train.schedule"},
    {"optim", "train.optimizer"},
    {"max_grad_norm", "train.clip_norm"},
    {"label_smoothing_factor", "train.label_smoothing"},
    {"gradient_checkpointing", "train.recompute"},
    {"fsdp", "train.shard"},
    {"deepspeed", "train.shard"},
    {"logging_steps", "train.log_every"},
    {"save_steps", "train.save_every"},
    {"save_strategy", "train.save_every"},
    {"save_total_limit", "train.keep_checkpoints"},
    {"eval_steps", "eval.every"},
    {"eval_strategy", "eval.every"},
    {"evaluation_strategy", "eval.every"},
    {"eval_on_start", "eval.at_start"},
    {"metric_for_best_model", "eval.metric"},
    {"greater_is_better", "eval.direction"},
    {"null_score_diff_threshold", "eval.threshold"},
    {"num_beams", "generate.beam_size"},
    {"generation_max_length", "generate.max_length"},
    {"max_new_tokens", "generate.max_length"},
    {"use_peft", "lora.rank"},
    {"lora_r", "lora.rank"},
    {"lora_target_modules", "lora.targets"},
    {"bf16", "precision"},
    {"fp16", "precision"},
    {"tf32", "gpu.tf32"},
    {"use_cpu", "device"},
    {"report_to", "mlflow.uri", "TensorBoard's files are always written"},
    {"overwrite_output_dir", "overwrite"},
    {"do_train", "", kAlways},
    {"do_eval", "", kAlways},
    {"do_predict", "", kAlways},
    {"predict_with_generate", "", "validation generates unless eval.loss_only is set"},
    {"load_best_model_at_end", "", "the best model is always the one exported"},
    {"resume_from_checkpoint", "", "the same command resumes"},
    {"packing", "", "batches are always packed"},
    {"group_by_length", "", "batches are always packed"},
    {"pad_to_max_length", "", "batches are always packed"},
    {"push_to_hub", "", "upload the run's model/ folder, which has a model card"},
});

}  // namespace

std::string suggestion(const std::string& word, const std::vector<std::string>& names,
                       std::string_view mark) {
  const std::string lowered = replace_all(ascii_lowercase(utf8_prefix(word, 100)), "-", "_");
  for (const auto& [theirs, ours, note] : kForeignKeys) {
    if (split(lowered, ".").back() != theirs) continue;
    if (*ours == '\0') return fmt::format("leave it out, since {}", note);
    if (std::ranges::count(names, ours) > 0)
      return fmt::format("did you mean {}{}?{}", mark, ours,
                         *note == '\0' ? "" : fmt::format(" ({})", note));
  }
  return fmt::format("did you mean {}{}?", mark,
                     nearest(replace_all(lowered, "validation", "valid"), names));
}

}  // namespace nlptrain::config
