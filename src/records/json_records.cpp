#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/limits.h"
#include "nlptrain/records/record_reader.h"
#include "nlptrain/records/text_reader.h"

namespace nlptrain::records {
namespace {

// False if the consumer has had enough.
bool pass_on(const std::string& text, const std::string& file, std::int64_t line,
             const RecordConsumer& consume, const RecordOptions& options) {
  Json record;
  try {
    record = parse_json(text, file, line);
    if (!record.is_object())
      throw InputError("{}:{}: expected a JSON object, got {}", file, line, record.type_name());
  } catch (const InputError& error) {
    if (!options.on_bad_row) throw;
    options.on_bad_row(error);
    return true;
  }
  return consume(record, fmt::format("{}:{}", file, line));
}

std::optional<char> next_after_space(TextReader& reader) {
  auto byte = reader.read_byte();
  while (byte && is_ascii_space(*byte)) byte = reader.read_byte();
  return byte;
}

// The text of an object whose opening brace was just read.
std::string rest_of_object(TextReader& reader) {
  const std::string start = reader.place();
  std::string text = "{";
  bool in_string = false;
  bool escaped = false;
  for (std::int64_t depth = 1; depth > 0;) {
    const auto byte = reader.read_byte();
    if (!byte) throw InputError("{}: the file ends inside this object", start);
    if (text.size() == io::kLongestRecordBytes)
      throw InputError("{}: the object is longer than {} MiB", start,
                       io::kLongestRecordBytes >> 20U);
    text += *byte;
    if (*byte == '"' && !escaped) in_string = !in_string;
    escaped = in_string && !escaped && *byte == '\\';
    if (!in_string && *byte == '{') ++depth;
    if (!in_string && *byte == '}') --depth;
  }
  return text;
}

// Cuts the array into its objects, so that only one is in memory at a time.
void read_array(TextReader& reader, const RecordConsumer& consume, const RecordOptions& options) {
  next_after_space(reader);
  auto byte = next_after_space(reader);
  while (byte != ']') {
    if (byte != '{')
      throw InputError("{}: expected an object or the end of the array", reader.place());
    const std::int64_t line = reader.line();
    if (!pass_on(rest_of_object(reader), reader.name(), line, consume, options)) return;
    byte = next_after_space(reader);
    if (byte == ',') byte = next_after_space(reader);
  }
  if (next_after_space(reader))
    throw InputError("{}: text after the end of the array", reader.place());
}

}  // namespace

void read_json_records(const std::filesystem::path& path, const RecordConsumer& consume,
                       const RecordOptions& options) {
  TextReader reader(path, options.dialect.encoding);
  if (trim(reader.beginning()).starts_with('[')) {
    read_array(reader, consume, options);
    return;
  }
  for (std::string line; reader.read_line(line);) {
    if (!trim(line).empty() && !pass_on(line, reader.name(), reader.line(), consume, options))
      return;
  }
}

}  // namespace nlptrain::records
