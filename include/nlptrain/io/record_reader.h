#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::io {

/// Takes one record, an object, and its "file:line". Returns false to stop reading.
using RecordConsumer = std::function<bool(const Json& record, const std::string& place)>;

/// Streams a file of JSON lines, or one JSON array of objects, whichever it holds.
void read_json_records(const std::filesystem::path& path, const RecordConsumer& consume);

/// Streams a table with a header and RFC 4180 quoting, as objects from column name to text. The
/// separator is the comma, semicolon or tab that the header uses. A ragged row is an InputError.
void read_table_records(const std::filesystem::path& path, const RecordConsumer& consume);

}  // namespace nlptrain::io
