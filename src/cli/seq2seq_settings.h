#pragma once

#include "nlptrain/cli/task_settings.h"
#include "nlptrain/metrics/bleu.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/tasks/seq2seq/config.h"

/// The config keys and checks that summarisation and translation share.
namespace nlptrain::cli {

config::Options seq2seq_options(tasks::seq2seq::Config& config, tasks::SyntheticPlan& synthetic);
config::Option rouge_tokenizer_option(metrics::RougeTokenizer& field);
config::Option bleu_tokenizer_option(metrics::BleuTokenizer& field);

void settle_seq2seq(tasks::seq2seq::Config& config, Precedence& precedence);
/// Takes what a T5 says of its length and its search. `task_settings` are its own for this task.
void adopt_t5(const tasks::Context& context, const tasks::ModelAdvice& advice,
              const Json& task_settings, tasks::seq2seq::Config& config, Precedence& precedence);

Json t5_generation_config(decode::SearchConfig search);

void require_seq2seq_data(const tasks::seq2seq::DataConfig& data, tasks::Purpose purpose);
bool goes_with_seq2seq_model(const std::string& key);

/// That of `transformers`' Trainer.
constexpr double kT5Rate = 5e-5;

}  // namespace nlptrain::cli
