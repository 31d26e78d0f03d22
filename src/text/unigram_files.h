#pragma once

#include <array>

#include "nlptrain/text/unigram.h"
#include "tokenizer_json.h"

namespace nlptrain::text {

/// What T5 and XLM-RoBERTa call SentencePiece's own file.
inline constexpr std::array kSentencePieceFiles{"spiece.model", "sentencepiece.bpe.model"};

/// From a `tokenizer.json`, whose content is given, and the settings beside it.
Unigram load_unigram(const fs::path& file, const LargeJson& content);
/// From SentencePiece's own file.
Unigram load_unigram(const fs::path& model_file);

}  // namespace nlptrain::text
