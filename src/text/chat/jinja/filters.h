#pragma once

#include <string_view>

#include "value.h"

namespace nlptrain::text::jinja {

// An InputError names one that is not supported.
Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& value, const Arguments& arguments);

}  // namespace nlptrain::text::jinja
