#pragma once

#include <string>

#include "value.h"

namespace nlptrain::text::jinja {

/// Python's `str`.
std::string to_text(const Value& value);

/// Python's `json.dumps`, with the arguments that `transformers` gives its `tojson`.
std::string to_json_text(const Value& value, const Arguments& arguments);

}  // namespace nlptrain::text::jinja
