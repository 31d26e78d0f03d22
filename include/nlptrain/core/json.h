#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace nlptrain {

/// Keeps keys in the order they were written. Look-up is linear, so not for vocabularies.
using Json = nlohmann::ordered_json;

/// Copying and printing a value recurse, so depth must be bounded well below the stack's.
constexpr int kMaxJsonDepth = 200;

/// Parses JSON, comments allowed. Bad syntax, a repeated key or absurd nesting or size is an
/// InputError at `file`, whose line `first_line` is where `text` starts.
Json parse_json(std::string_view text, const std::string& file, std::int64_t first_line = 1);

/// Reads a file that holds one JSON object.
Json read_json_object(const std::filesystem::path& path);

/// The value at a dotted key, such as `data.train`, in nested objects; null if there is none.
Json value_at_key(const Json& nested, std::string_view key);

/// One line of JSON, without the newline, and with no control character.
std::string to_line(const Json& value);
/// Indented JSON with a final newline.
std::string to_document(const Json& value);

}  // namespace nlptrain
