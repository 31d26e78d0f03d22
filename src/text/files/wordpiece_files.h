#pragma once

#include "tokenizer_json.h"

namespace nlptrain::text {

/// From a WordPiece `tokenizer.json` and its content, as BERT's class reads it: the settings beside
/// it outrank it. Nothing if it lacks BERT's steps or a token to begin a text with.
std::optional<Definition> read_bert_json(const fs::path& file, const LargeJson& content);
/// From a `vocab.txt`, which is taken as cased if any of its tokens starts with a capital.
Definition read_bert_vocabulary(const fs::path& file);

}  // namespace nlptrain::text
