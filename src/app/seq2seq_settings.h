#pragma once

#include "nlptrain/app/task_settings.h"
#include "nlptrain/tasks/seq2seq/config.h"

/// The config keys and checks that summarisation and translation share.
namespace nlptrain::app {

Options seq2seq_options(tasks::seq2seq::Config& config, tasks::SyntheticPlan& synthetic);
void settle_seq2seq(tasks::seq2seq::Config& config, Precedence& precedence);
void require_seq2seq_data(const tasks::seq2seq::DataConfig& data, tasks::Purpose purpose);
bool goes_with_seq2seq_model(const std::string& key);

/// That of `transformers`' Trainer.
constexpr double kT5Rate = 5e-5;

}  // namespace nlptrain::app
