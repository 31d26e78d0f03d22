#pragma once

#include <string>

#include "nlptrain/core/json.h"

/// Reading of files that may be from another release, or edited.
namespace nlptrain::report {

/// The value at the end of the keys; null if there is none.
inline const Json& field(const Json& value, std::initializer_list<std::string_view> keys) {
  static const Json kAbsent;
  const Json* inner = &value;
  for (const std::string_view key : keys) {
    const auto found = inner->find(key);
    if (found == inner->end()) return kAbsent;
    inner = &*found;
  }
  return *inner;
}

/// Text as it is, null as nothing, and any other value as JSON.
inline std::string plain(const Json& value) {
  if (value.is_string()) return value;
  return value.is_null() ? "" : to_line(value);
}

/// With dotted keys in the place of nested objects.
inline Json flattened(const Json& object, const std::string& prefix = "") {
  Json flat = Json::object();
  for (const auto& [key, value] : object.items()) {
    if (value.is_object()) {
      flat.update(flattened(value, prefix + key + "."));
    } else {
      flat[prefix + key] = value;
    }
  }
  return flat;
}

}  // namespace nlptrain::report
