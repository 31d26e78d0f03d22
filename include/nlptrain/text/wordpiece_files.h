#pragma once

#include <filesystem>

#include "nlptrain/text/wordpiece.h"

namespace nlptrain::text {

/// Loads a `tokenizer.json` or a `vocab.txt`, given the file or its folder. A
/// `tokenizer_config.json` beside it decides about case and accents; with only a vocabulary, text
/// is lower-cased unless the vocabulary has capitals.
WordPiece load_wordpiece(const std::filesystem::path& path);

}  // namespace nlptrain::text
