#pragma once

#include <functional>
#include <string_view>

namespace nlptrain::text {

/// Cuts text as GPT-2 does: into contractions and runs of letters, digits, other marks or white
/// space, where one space stays with the word after it. Bytes that are not UTF-8 count as U+FFFD.
/// Stops early when `consume` returns false, and reads little further than that. A word of more
/// than `enough_bytes` may be given only in part, and is then the last.
void for_each_byte_level_word(std::string_view text, bool add_prefix_space,
                              std::size_t enough_bytes,
                              const std::function<bool(std::string_view)>& consume);

}  // namespace nlptrain::text
