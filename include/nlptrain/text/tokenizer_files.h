#pragma once

#include <filesystem>
#include <memory>

#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// Loads WordPiece, byte-level BPE or a WordTokenizer, whichever the files hold. Of a folder it
/// takes `tokenizer.json`, or else `vocab.json` and `merges.txt`, or else `vocab.txt`. A
/// `tokenizer_config.json` beside them is obeyed.
std::unique_ptr<Tokenizer> load_tokenizer(const std::filesystem::path& file_or_folder);

}  // namespace nlptrain::text
