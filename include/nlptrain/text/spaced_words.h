#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// Words as white space alone delimits them.
namespace nlptrain::text {

/// Takes any leading white space and the word after it off the front of `text`.
std::string_view take_spaced_word(std::string_view& text);

/// Stops early when `consume` returns false.
void for_each_spaced_word(std::string_view text, bool lowercase,
                          const std::function<bool(std::string_view)>& consume);

/// The length of the longest prefix that ends a word before an ASCII space or, failing that, a
/// line break; 0 if there is none. A tokenizer that ends its words there gives the same ids for a
/// text that is cut there as for the whole.
std::size_t last_word_end(std::string_view text);

std::vector<std::string_view> characters_of(std::string_view word);

}  // namespace nlptrain::text
