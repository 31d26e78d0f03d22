// Checked access to the values in a tokenizer's JSON files.

#pragma once

#include <limits>
#include <string>
#include <string_view>

#include "nlptrain/core/error.h"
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

inline std::string string_at(const LargeJson& object, std::string_view key,
                             std::string_view otherwise) {
  return has(object, key) ? object.at(key).get<std::string>() : std::string(otherwise);
}

/// The `type` of a step of the pipeline.
inline std::string type_of(const LargeJson& step) {
  return step.at("type");
}

/// `stage` is a key of `tokenizer.json`, such as `normalizer`.
[[noreturn]] inline void refuse_step(std::string_view stage, const LargeJson& step) {
  throw InputError("{}: {} is not supported", stage, utf8_prefix(type_of(step), 60));
}

}  // namespace nlptrain::text
