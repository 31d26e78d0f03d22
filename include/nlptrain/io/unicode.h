#pragma once

#include <string>
#include <string_view>

namespace nlptrain::io {

/// What follows "file:line: " where `is_utf8` fails.
constexpr std::string_view kNotUtf8 =
    "not valid UTF-8; save the file as UTF-8, or name the data's encoding in data.encoding";

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Whether the line has more well-formed UTF-8 characters beyond ASCII than stray bytes.
bool is_mostly_utf8(std::string_view line);

/// Equal for texts that differ only in case, in surrounding spaces, or in Unicode's form.
std::string folded(std::string_view text);

/// Likewise, and without any spaces, hyphens or underscores: "Sentence 1" names `sentence1`.
std::string column_key(std::string_view name);

}  // namespace nlptrain::io
