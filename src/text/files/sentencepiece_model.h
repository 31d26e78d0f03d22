#pragma once

#include <string_view>

#include "../definition.h"

namespace nlptrain::text {

/// The pieces and the steps round them, from the bytes of a SentencePiece `.model` file.
/// Damage, or a model that is not unigram, is an InputError.
Definition parse_sentencepiece_model(std::string_view bytes);

}  // namespace nlptrain::text
