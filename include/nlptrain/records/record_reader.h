#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"
#include "nlptrain/records/dialect.h"

namespace nlptrain::records {

/// Takes one record, an object, and its "file:line". Returns false to stop reading.
using RecordConsumer = std::function<bool(const Json& record, const std::string& place)>;

struct RecordOptions {
  Dialect dialect;
  /// Names that the header may have. They tell it from a title above it, and give the separator.
  std::vector<std::string> known_columns;
  std::vector<std::string> header;  ///< For a table whose first line is data.
  bool keeps_empty_texts = false;   ///< In a table of one column, `""` is a row.
  /// If set, is told each Parquet column whose numbers, or lists of them, stand for classes, with
  /// their names.
  std::function<void(const std::string& column, const std::vector<std::string>& names)> on_classes;
  /// If set, takes the error of a bad row or JSON line, and reading goes on with the next. Damage
  /// that hides where the next begins, such as an unclosed quote, is still thrown.
  std::function<void(const InputError&)> on_bad_row;
};

inline constexpr const char* kNoHeaderAdvice =
    "; there seems to be no header, so set data.header to false, which names the columns 1, 2 "
    "and so on";

/// What to add to a complaint about a header whose cells look like data; else nothing.
std::string header_advice(const std::vector<std::string>& header);

/// Streams a file of JSON lines, or one JSON array of objects, whichever it holds.
void read_json_records(const std::filesystem::path& path, const RecordConsumer& consume,
                       const RecordOptions& options = {});

/// Streams a table as objects from column name to text. A ragged row is an InputError.
void read_table_records(const std::filesystem::path& path, const RecordConsumer& consume,
                        const RecordOptions& options = {});

/// Streams a Parquet file's rows. Lists become arrays and structs objects; bytes that are no
/// text, such as an image's, are null. A row's place is "file:row", from 1.
void read_parquet_records(const std::filesystem::path& path, const RecordConsumer& consume,
                          const RecordOptions& options = {});

enum class RecordFormat : std::uint8_t { kJson, kTable, kParquet };

/// `others`, and then the extensions of files of records.
std::vector<std::string> record_extensions(std::vector<std::string> others = {});

/// By the file's name alone.
std::optional<RecordFormat> record_format_of(const std::filesystem::path& path);

void read_records(const std::filesystem::path& path, RecordFormat format,
                  const RecordConsumer& consume, const RecordOptions& options);

/// The separator that Excel's `sep=` line gives, and 0 for any other line.
char announced_separator(std::string_view line);

}  // namespace nlptrain::records
