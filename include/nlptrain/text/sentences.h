#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nlptrain::text {

using Sentences = std::vector<std::string>;

/// Splits English prose by rule: at line ends, and after `.`, `?` or `!` (and closing quotes) where
/// a new sentence seems to begin. Abbreviations and initials do not end one. Text that is already
/// tokenised, or all in lower case, is understood too.
Sentences split_sentences(std::string_view text);
/// Likewise, for text whose names have capitals though its sentences need not start with one.
Sentences split_sentences_of_any_case(std::string_view text);

/// The sentences of text that marks them, as `<t> one </t> <t> two </t>` or `one<q>two`.
/// Nothing if it has no such marks.
std::optional<Sentences> marked_sentences(std::string_view text);

/// The lines that are not blank, trimmed.
Sentences nonblank_lines(std::string_view text);

}  // namespace nlptrain::text
