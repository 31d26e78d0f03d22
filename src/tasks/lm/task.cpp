#include "nlptrain/tasks/lm/task.h"

#include <map>

#include "language_model.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/models/gpt2_config.h"
#include "nlptrain/models/t5_config.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/weights/model_format.h"
#include "vocabulary.h"

namespace nlptrain::tasks::lm {
namespace {

// In `config.json`: the model was trained with an end marker in the place of each line break.
constexpr const char* kMarksLines = "nlptrain_marks_lines";

void fill_in_defaults(Config& config) {
  ModelSource& model = config.model;
  model.layers = model.layers.value_or(16);
  model.width = model.width.value_or(410);
  model.heads = model.heads.value_or(10);
  model.feed_forward = model.feed_forward.value_or(2100);
  config.data.max_length = config.data.max_length.value_or(256);
  if (config.objective == Objective::kAuto) config.objective = Objective::kCausal;
}

void adopt_objective(const ModelFolder& files, Objective& objective) {
  if (models::is_t5_config(files.stored))
    throw InputError("model.pretrained: a T5 is for the tasks translation and summarization");
  const bool is_causal = models::is_gpt2_config(files.stored);
  const Objective own = is_causal ? Objective::kCausal : Objective::kMasked;
  if (objective != Objective::kAuto && objective != own) {
    throw InputError("model.objective: it is {}, but model.pretrained has model_type {}",
                     is_causal ? "masked" : "causal",
                     to_line(files.stored.value("model_type", Json("bert"))));
  }
  objective = own;
}

ModelFolder open_model(const Context& context, Config& config) {
  ModelFolder files = open_model_folder(context, config.model.pretrained, "model.pretrained");
  if (files.is_pretrained()) {
    adopt_objective(files, config.objective);
    adopt_tokenizer(context, files, config);
  } else {
    fill_in_defaults(config);
    files.tokenizer = make_tokenizer(context, config);
  }
  return files;
}

Encoding encoding_of(const Context& context, const ModelFolder& files, Config& config) {
  Encoding encoding{.tokenizer = files.tokenizer,
                    .is_causal = config.objective == Objective::kCausal,
                    .keeps_spellings = config.data.tokens == TokenKind::kChars};
  // Only the first release's models do not say, and they were trained and scored without.
  config.data.end_records = config.data.end_records.value_or(
      context.purpose == Purpose::kTrain || !files.stored.contains(weights::kModelVersionKey));
  if (files.is_pretrained() && files.stored.value(kMarksLines, Json()) != true) {
    encoding.ends_records = *config.data.end_records;
    if (encoding.ends_records && encoding.is_causal)
      encoding.record_end = end_marker(*files.tokenizer);
    return encoding;
  }
  encoding.line_end = end_marker(*files.tokenizer);
  if (!encoding.line_end)
    throw InputError(
        "data.tokenizer: the vocabulary has no token to end a line with, such as <|endoftext|>");
  encoding.starts_with_line_end = config.objective == Objective::kCausal;
  return encoding;
}

std::int64_t settle_window(const LanguageModel& model, Config& config) {
  const std::int64_t window = config.data.max_length.value_or(model.longest_window());
  if (window > model.longest_window())
    throw InputError("data.max_length: it is {}, but the model reads at most {} tokens", window,
                     model.longest_window());
  if (config.stride > window)
    throw InputError("eval.stride: {} is above the window, {}, so text would be skipped",
                     config.stride, window);
  config.data.max_length = window;
  return window;
}

bool has_labels(const train::Split& split) {
  for (std::int64_t example = 0; example < split.size(); ++example) {
    if (split.labels(example) > 0) return true;
  }
  return false;
}

class LanguageModelling final : public train::Task {
 public:
  LanguageModelling(const Context& context, Config& config)
      : files_(open_model(context, config)),
        encoding_(encoding_of(context, files_, config)),
        model_(config.objective == Objective::kCausal ? make_causal_model(files_, encoding_, config)
                                                      : make_masked_model(files_, config)),
        window_(settle_window(*model_, config)) {
    set_weights(context, files_, model_->parameters(),
                [&] { model_->load_weights(files_, context); });
    if (context.synthetic != nullptr) {
      splits_["train"] = model_->score(make_up_stream(context, window_, encoding_),
                                       {window_, window_, context.synthetic->examples});
      return;
    }
    if (context.purpose == Purpose::kPredict) {
      splits_["test"] = model_->prompt(context, config, window_);
      return;
    }
    // The small splits come first, so that a mistake in one shows before the long wait.
    add_split(context, "valid", config.data.valid, config);
    add_split(context, "test", config.data.test, config);
    if (context.purpose != Purpose::kTrain) return;
    add_split(context, "train", config.data.train, config);
    fingerprint_ = fingerprint_for_training(context, files_);
  }

  [[nodiscard]] nn::Parameters& parameters() override { return model_->parameters(); }

  [[nodiscard]] const train::Split* split(const std::string& name) const override {
    return splits_.contains(name) ? splits_.at(name).get() : nullptr;
  }

  [[nodiscard]] std::string model_fingerprint() const override { return fingerprint_; }

  [[nodiscard]] std::int64_t activation_bytes_per_token() const override {
    return model_->activations_per_token() * static_cast<std::int64_t>(sizeof(float));
  }

  void describe_model(const fs::path& folder) const override {
    Json config = model_->model_config();
    config[kMarksLines] = encoding_.line_end.has_value();
    weights::write_model_config(folder, config);
    Json tokenizer = model_->tokenizer_config();
    tokenizer["model_max_length"] = model_->longest_window();
    files_.tokenizer->save(folder, tokenizer);
  }

 private:
  void add_split(const Context& context, const std::string& name, const std::string& pattern,
                 const Config& config) {
    if (pattern.empty()) return;
    const bool slides = name != "train" && config.stride > 0;
    auto split = model_->score(prepare_stream(context, name, pattern, config.data, encoding_),
                               {window_, slides ? config.stride : window_, config.data.limit});
    const Json description = split->description();
    if (!has_labels(*split)) {
      throw InputError(
          "data.{}: {} has {}", name, remote::without_secrets(pattern),
          description["tokens"] == 0 ? "no text" : "no token that the model could predict");
    }
    log::info("{}: {} tokens, {} of them unknown; {} windows of up to {}", name,
              to_line(description["tokens"]), to_line(description["unknown_tokens"]), split->size(),
              window_);
    splits_[name] = std::move(split);
  }

  ModelFolder files_;
  Encoding encoding_;
  std::unique_ptr<LanguageModel> model_;
  std::int64_t window_;
  std::map<std::string, std::unique_ptr<train::Split>> splits_;
  std::string fingerprint_;
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  return std::make_unique<LanguageModelling>(context, config);
}

}  // namespace nlptrain::tasks::lm
