#pragma once

#include "../vocabulary.h"
#include "tokenizer_settings.h"

namespace nlptrain::text {

/// Puts the folder's `tokenizer_config.json`, if it has one, beneath `definition.config`.
void keep_given_config(const fs::path& folder, Definition& definition);

/// Likewise, and adds what other files in the folder settled, since they are not saved.
void keep_settings(const fs::path& folder, const TokenizerSettings& settings,
                   Definition& definition);

/// `overrides` is merged over `tokenizer_config.json`.
void save_files(const Definition& definition, const Vocabulary& vocabulary, const fs::path& folder,
                const Json& overrides);

}  // namespace nlptrain::text
