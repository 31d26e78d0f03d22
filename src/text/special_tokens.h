// A vocabulary's added and special tokens, from and to the settings beside it.

#pragma once

#include "tokenizer_settings.h"

namespace nlptrain::text {

/// Merges in the list that a `tokenizer.json` has.
void take_added_tokens(const LargeJson& file, TokenizerSettings& settings);

/// Appends those that the vocabulary lacks, and fills in `added` and `roles`.
void add_tokens(const TokenizerSettings& settings, Vocabulary& vocabulary);

/// Empty if no token has the role.
TokenIds role_ids(const Vocabulary& vocabulary, const char* role);
TokenIds joined(TokenIds ids, const TokenIds& more);

Framing roberta_framing(const Vocabulary& vocabulary);
bool is_framed_as_roberta(const Vocabulary& vocabulary);

/// Their entries in `tokenizer_config.json`. `added` is from `added_tokens_json`.
Json special_tokens_json(const Vocabulary& vocabulary, const LargeJson& added);

}  // namespace nlptrain::text
