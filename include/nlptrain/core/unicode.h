#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nlptrain {

using CodePoint = std::int32_t;

bool is_utf8(std::string_view text);

/// A byte that is no part of a character becomes U+FFFD.
std::vector<CodePoint> code_points_of(std::string_view text);

/// How many characters come before each byte of UTF-8 text, and before its end.
std::vector<std::size_t> character_positions(std::string_view text);
/// Where a character starts, by those. Past the last it is the text's end.
std::size_t byte_of_character(const std::vector<std::size_t>& positions, std::size_t character);

void append_code_point(CodePoint character, std::string& text);

/// NFC, in which an accent has one spelling.
std::string composed(std::string_view text);

/// NFKC_Casefold: without case, compatibility forms or ignorable characters.
std::string case_folded(std::string_view text);

/// NFKC: equal for texts that differ only in Unicode's form.
std::string normalised(std::string_view text);

/// Equal for texts that differ only in case, in surrounding spaces, or in Unicode's form.
std::string folded(std::string_view text);

/// Likewise, and without any spaces, hyphens or underscores: "Sentence 1" names `sentence1`.
std::string column_key(std::string_view name);

}  // namespace nlptrain
