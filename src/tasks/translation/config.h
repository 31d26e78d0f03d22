#pragma once

#include <cstdint>
#include <optional>

#include "../seq2seq/config.h"
#include "nlptrain/data/translations.h"
#include "nlptrain/metrics/bleu.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks::translation {

struct Config : seq2seq::Config {
  ModelSource model;
  data::TranslationColumns columns;
  metrics::BleuTokenizer bleu_tokenizer = metrics::BleuTokenizer::kAuto;
};

}  // namespace nlptrain::tasks::translation
