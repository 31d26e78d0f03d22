// A vocabulary's added and special tokens, from the settings beside it.

#pragma once

#include "tokenizer_settings.h"

namespace nlptrain::text {

/// Merges in the list that a `tokenizer.json` has.
void take_added_tokens(const LargeJson& file, TokenizerSettings& settings);

/// Appends those that the model's tokens lack, and fills in `model.size`, `added` and `roles`.
void add_tokens(const TokenizerSettings& settings, Definition& definition);

/// Empty if no token has the role.
TokenIds role_ids(const Definition& definition, const char* role);
TokenIds joined(TokenIds ids, const TokenIds& more);

Framing roberta_framing(const Definition& definition);

}  // namespace nlptrain::text
