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

Json generation_config(decode::SearchConfig search);

void require_data(const DataConfig& data, Purpose purpose);
bool goes_with_model(const std::string& key);

/// That of `transformers`' Trainer.
constexpr double kUsualRate = 5e-5;

}  // namespace nlptrain::tasks::seq2seq
