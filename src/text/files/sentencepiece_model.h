#pragma once

#include <string_view>

#include "../sentencepiece.h"

namespace nlptrain::text {

/// From the bytes of SentencePiece's own file. Damage, or a model that is not unigram, is an
/// InputError.
SentencePieceModel parse_sentencepiece_model(std::string_view bytes);

}  // namespace nlptrain::text
