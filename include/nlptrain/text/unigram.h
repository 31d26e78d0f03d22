#pragma once

#include <string_view>

namespace nlptrain::text {

/// Stands for the space before a word in SentencePiece's vocabularies.
inline constexpr std::string_view kWordMark = "\u2581";

}  // namespace nlptrain::text
