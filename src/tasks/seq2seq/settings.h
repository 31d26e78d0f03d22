#pragma once

#include "../options.h"
#include "config.h"
#include "nlptrain/tasks/model_advice.h"

/// The config keys and checks that summarisation and translation share.
namespace nlptrain::tasks::seq2seq {

config::Options shared_options(Config& config, SyntheticPlan& synthetic);
void settle(Config& config, Precedence& precedence);
/// Takes what an encoder-decoder says of its length and its search. `task_settings` are its own for
/// this task.
void adopt_model(const Context& context, const ModelAdvice& advice, const Json& task_settings,
                 Config& config, Precedence& precedence);

Json generation_config(decode::SearchConfig search, std::int64_t end_token);

/// That of `transformers`' Trainer.
constexpr double kUsualRate = 5e-5;

/// `Own` is a subclass of `Config`.
template <class Own>
class PairSettings : public TaskSettings {
 public:
  explicit PairSettings(RunSettings& common) : common_(common) {}

  [[nodiscard]] const ModelSource& model() const final { return config_.model; }

  void require_data(Purpose purpose) const final {
    const DataConfig& data = config_.data;
    require_splits(purpose, data.train.given(), data.valid.given() || data.test.given(),
                   data.valid_fraction);
  }

  [[nodiscard]] bool goes_with_model(const std::string& key) const final {
    return key == "data.prefix" || key == "data.max_length" || key == "data.max_target_length" ||
           key.ends_with("_column") || key.starts_with("generate.") || key.ends_with("_tokenizer");
  }

 protected:
  RunSettings& common_;
  Precedence precedence_;
  Own config_;
};

}  // namespace nlptrain::tasks::seq2seq
