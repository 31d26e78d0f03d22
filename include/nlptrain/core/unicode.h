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
