#pragma once

#include "nlptrain/text/word_tokenizer.h"
#include "tokenizer_json.h"

namespace nlptrain::text {

/// Nothing unless the content of a `tokenizer.json` is what a WordTokenizer saves.
std::optional<WordTokenizerDefinition> parse_word_tokenizer(const LargeJson& content);

}  // namespace nlptrain::text
