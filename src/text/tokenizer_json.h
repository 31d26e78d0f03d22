// What the readers and writers of all kinds of tokenizer share.

#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// Sorted rather than ordered, because a vocabulary has too many keys for linear look-up.
using LargeJson = nlohmann::json;

/// Whether the key is there and not null.
template <class Object>
bool has(const Object& object, std::string_view key) {
  return object.contains(key) && !object.at(key).is_null();
}

template <class Object>
bool flag(const Object& object, std::string_view key, bool otherwise) {
  return has(object, key) ? object.at(key).template get<bool>() : otherwise;
}

/// An id or a count. The library would cast a float, whatever its size.
template <class Value>
TokenId whole_number(const Value& value) {
  if (!value.is_number_integer() || value < 0 || value > std::numeric_limits<TokenId>::max())
    throw InputError("{} is out of range for an id or a count",
                     utf8_prefix(value.dump(-1, ' ', true), 40));
  return value.template get<TokenId>();
}

template <class Object>
AddedToken parse_added_token(const Object& entry, bool special) {
  AddedToken token{entry.at("content"), special, flag(entry, "normalized", !special),
                   flag(entry, "lstrip", false), flag(entry, "rstrip", false)};
  if (flag(entry, "single_word", false))
    throw InputError("the added token {} has single_word set, which is not supported",
                     token.content);
  return token;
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

LargeJson read_large_json(const fs::path& file);
std::string to_text(const LargeJson& value);

LargeJson vocabulary_json(const Tokenizer& tokenizer);
/// In the order of their ids.
LargeJson added_tokens_json(const Tokenizer& tokenizer, const std::vector<AddedToken>& added);
void write_tokenizer_config(const fs::path& folder, Json settings, const Json& overrides);

}  // namespace nlptrain::text
