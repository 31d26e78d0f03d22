#pragma once

#include <cstdint>
#include <optional>

#include "nlptrain/data/translations.h"
#include "nlptrain/metrics/bleu.h"
#include "nlptrain/tasks/model_source.h"
#include "nlptrain/tasks/seq2seq/config.h"

namespace nlptrain::tasks::translation {

struct Config : seq2seq::Config {
  ModelSource model;  ///< A T5. From scratch, sizes left unset are t5-small's.
  std::optional<std::int64_t> decoder_layers;
  data::TranslationColumns columns;
  metrics::BleuTokenizer bleu_tokenizer = metrics::BleuTokenizer::kAuto;
};

}  // namespace nlptrain::tasks::translation
