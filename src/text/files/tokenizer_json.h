// What the readers of all kinds of tokenizer share.

#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "../definition.h"
#include "nlptrain/core/file.h"

namespace nlptrain::text {

/// The `type` of the model, by Algorithm.
inline constexpr std::array kAlgorithmNames{"WordLevel", "WordPiece", "BPE", "Unigram"};

template <class Object>
AddedToken parse_added_token(const Object& entry, bool special) {
  return {entry.at("content"),
          special,
          flag(entry, "normalized", !special),
          flag(entry, "lstrip", false),
          flag(entry, "rstrip", false),
          flag(entry, "single_word", false)};
}

/// Runs `work`, and blames `file` for what goes wrong.
template <class Work>
auto reading(const fs::path& file, const Work& work) {
  try {
    return blaming(file.string(), work);
  } catch (const LargeJson::exception& error) {
    // What the parser last read can be long or not UTF-8.
    const std::string_view cause = split(error.what(), "; last read").front();
    throw InputError("{}: not a valid tokenizer file: {}", file.string(), utf8_prefix(cause, 200));
  }
}

/// The lines of a file, without a byte-order mark. They end at LF, or at CR if the file has no LF;
/// the CR of a CRLF stays.
std::vector<std::string_view> lines_of(std::string_view text);

LargeJson parse_large_json(const fs::path& file, const std::string& text);

/// The steps under the key `stage`. A `Sequence` has its own under `list`.
Steps steps_of(const LargeJson& file, const char* stage, const char* list);

/// By id, from an object of tokens and their ids.
std::vector<std::string> parse_token_ids(const LargeJson& vocabulary);

}  // namespace nlptrain::text
