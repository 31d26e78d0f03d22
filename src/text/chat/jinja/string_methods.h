#pragma once

#include <string>
#include <string_view>

#include "../../characters.h"
#include "value.h"

/// Python's operations on strings.
namespace nlptrain::text::jinja {

enum class Side : std::uint8_t { kLeft, kRight, kBoth };

/// Without the characters of `unwanted`, or without white space if that is not given.
std::string_view stripped(std::string_view text, Side side, const Value& unwanted = {});

/// Like `std::string::find`, in linear time.
std::size_t find_text(std::string_view text, std::string_view part, std::size_t from = 0);

/// An InputError if there is no such method.
Value call_string_method(std::string_view name, const std::string& text,
                         const Arguments& arguments);
/// The method's own name, which outlives the render, or an empty one if there is none.
std::string_view find_string_method(std::string_view name);

}  // namespace nlptrain::text::jinja
