#pragma once

#include "tokenizer_settings.h"

namespace nlptrain::text {

/// Fills in the tokens and the model from the `model` of a `tokenizer.json`. The steps come first.
void parse_bpe_model(const LargeJson& model, Definition& definition);

/// If the pipeline is GPT-2's, lets the settings outrank the file as their class does. Returns
/// whether that has settled the framing.
bool apply_bpe_class(const TokenizerSettings& settings, Definition& definition);

/// From `vocab.json`, `merges.txt` and the settings beside them.
Definition read_byte_level_files(const fs::path& folder);

}  // namespace nlptrain::text
