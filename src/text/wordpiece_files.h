#pragma once

#include "nlptrain/text/wordpiece.h"
#include "tokenizer_json.h"

namespace nlptrain::text {

/// From a `tokenizer.json` and its content. A `tokenizer_config.json` beside it is obeyed.
WordPiece load_wordpiece(const fs::path& file, const LargeJson& content);
/// Likewise from a `vocab.txt`, which is taken as cased if any of its tokens starts with a capital.
WordPiece load_wordpiece(const fs::path& vocabulary_file);

}  // namespace nlptrain::text
