#pragma once

#include <memory>

#include "../seq2seq/config.h"
#include "nlptrain/data/translations.h"
#include "nlptrain/metrics/bleu.h"
#include "nlptrain/tasks/registry.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::translation {

struct Config : seq2seq::Config {
  data::TranslationColumns columns;
  metrics::BleuTokenizer bleu_tokenizer = metrics::BleuTokenizer::kAuto;
};

/// Finds, among a model's `task_specific_params`, those for the prefix or else for the columns'
/// languages, and takes their prefix. An empty object if there are none.
Json settle_direction(const Json& model_config, const Context& context, Config& config);

TaskKind kind();

/// Loads the model and prepares the splits. Fills in what `config` left to the model. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::translation
