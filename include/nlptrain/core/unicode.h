#pragma once

#include <string>
#include <string_view>

namespace nlptrain {

bool is_utf8(std::string_view text);

/// Equal for texts that differ only in Unicode's form.
std::string normalised(std::string_view text);

/// Equal for texts that differ only in case, in surrounding spaces, or in Unicode's form.
std::string folded(std::string_view text);

/// Likewise, and without any spaces, hyphens or underscores: "Sentence 1" names `sentence1`.
std::string column_key(std::string_view name);

}  // namespace nlptrain
