#pragma once

#include <filesystem>
#include <memory>

#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// Loads the pipeline that the files describe, as a WordTokenizer if nlptrain built it. Of a
/// folder it takes the first that it has of Marian's files, `tokenizer.json`, `vocab.json` with
/// `merges.txt`, `vocab.txt` and SentencePiece's own file. A `tokenizer_config.json` beside them is
/// obeyed. Marian's `target.spm`, if named, gives the tokenizer of its targets.
std::unique_ptr<Tokenizer> load_tokenizer(const std::filesystem::path& file_or_folder);

Truncation read_truncation(const std::filesystem::path& folder);

}  // namespace nlptrain::text
