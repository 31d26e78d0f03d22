#pragma once

#include "nlptrain/text/byte_level_bpe.h"
#include "tokenizer_json.h"

namespace nlptrain::text {

/// From a `tokenizer.json` that is already parsed, and the settings beside it.
ByteLevelBpe load_byte_level_bpe(const fs::path& file, const LargeJson& content);

/// From `vocab.json`, `merges.txt` and the settings beside them.
ByteLevelBpe load_byte_level_bpe(const fs::path& vocabulary_file, const fs::path& merges_file);

}  // namespace nlptrain::text
