#pragma once

#include "nlptrain/text/word_tokenizer.h"
#include "tokenizer_json.h"

namespace nlptrain::text {

/// Whether the content of a `tokenizer.json` cuts words at white space alone.
bool is_word_tokenizer(const LargeJson& content);

/// Reads what `WordTokenizer::save` writes. Any other pipeline is an InputError.
WordTokenizer parse_word_tokenizer(const LargeJson& content);

}  // namespace nlptrain::text
