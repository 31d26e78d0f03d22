#pragma once

#include <string_view>

#include "value.h"

namespace nlptrain::text::jinja {

/// One of `+ - * / // % ** ~`.
Value calculate(std::string_view sign, const Value& left, const Value& right);
/// One of `== != < <= > >=`, `in` and `not in`.
bool compare(std::string_view sign, const Value& left, const Value& right);

/// `owner.name`. The name must outlive the render.
Value attribute_of(const Value& owner, std::string_view name);
/// `owner[key]`.
Value item_of(const Value& owner, const Value& key);
Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step);

Value call_method(const Value& owner, std::string_view name, const Arguments& arguments);

}  // namespace nlptrain::text::jinja
