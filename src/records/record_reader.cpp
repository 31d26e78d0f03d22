#include "nlptrain/records/record_reader.h"

#include <array>

#include "nlptrain/io/paths.h"

namespace nlptrain::records {
namespace {

constexpr std::array<std::pair<std::string_view, RecordFormat>, 6> kFormats{
    {{".jsonl", RecordFormat::kJson},
     {".ndjson", RecordFormat::kJson},
     {".json", RecordFormat::kJson},
     {".csv", RecordFormat::kTable},
     {".tsv", RecordFormat::kTable},
     {".parquet", RecordFormat::kParquet}}};

}  // namespace

std::vector<std::string> record_extensions(std::vector<std::string> others) {
  for (const auto& [extension, format] : kFormats) others.emplace_back(extension);
  return others;
}

std::optional<RecordFormat> record_format_of(const std::filesystem::path& path) {
  const std::string own = io::format_of(path);
  for (const auto& [extension, format] : kFormats) {
    if (extension == own) return format;
  }
  return std::nullopt;
}

void read_records(const std::filesystem::path& path, RecordFormat format,
                  const RecordConsumer& consume, const RecordOptions& options) {
  if (format == RecordFormat::kJson) {
    read_json_records(path, consume, options);
  } else if (format == RecordFormat::kTable) {
    read_table_records(path, consume, options);
  } else {
    read_parquet_records(path, consume, options);
  }
}

}  // namespace nlptrain::records
