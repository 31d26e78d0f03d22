#pragma once

#include <string_view>

#include "nlptrain/text/unigram.h"

namespace nlptrain::text {

/// The pieces, scores, unknown id and character map in the bytes of a SentencePiece `.model` file.
/// Damage, or a model that is not unigram, is an InputError.
UnigramDefinition parse_sentencepiece_model(std::string_view bytes);

}  // namespace nlptrain::text
