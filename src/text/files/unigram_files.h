#pragma once

#include <array>

#include "tokenizer_settings.h"

namespace nlptrain::text {

/// What T5 and XLM-RoBERTa call SentencePiece's own file.
inline constexpr std::array kSentencePieceFiles{"spiece.model", "sentencepiece.bpe.model"};

/// Fills in the tokens and the model from the `model` of a `tokenizer.json`.
void parse_unigram_model(const LargeJson& model, Definition& definition);

/// The classes of T5 and XLM-RoBERTa have their own steps and framing, whatever the file says.
/// Returns whether that has settled the framing.
bool apply_unigram_class(const TokenizerSettings& settings, Definition& definition);

/// From SentencePiece's own file and the settings beside it.
Definition read_sentencepiece_file(const fs::path& file);

}  // namespace nlptrain::text
