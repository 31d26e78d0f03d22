#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/record_reader.h"
#include "nlptrain/io/text_reader.h"

namespace nlptrain::io {
namespace {

Json parse_record(const std::string& text, const std::string& file, std::int64_t line) {
  Json record = parse_json(text, file, line);
  if (!record.is_object())
    throw InputError("{}:{}: expected a JSON object, got {}", file, line, record.type_name());
  return record;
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
    text += *byte;
    if (*byte == '"' && !escaped) in_string = !in_string;
    escaped = in_string && !escaped && *byte == '\\';
    if (!in_string && *byte == '{') ++depth;
    if (!in_string && *byte == '}') --depth;
  }
  return text;
}

// Cuts the array into its objects, so that only one is in memory at a time.
void read_array(TextReader& reader, const RecordConsumer& consume) {
  next_after_space(reader);
  auto byte = next_after_space(reader);
  while (byte != ']') {
    if (byte != '{')
      throw InputError("{}: expected an object or the end of the array", reader.place());
    const std::int64_t line = reader.line();
    const std::string place = reader.place();
    if (!consume(parse_record(rest_of_object(reader), reader.name(), line), place)) return;
    byte = next_after_space(reader);
    if (byte == ',') byte = next_after_space(reader);
  }
  if (next_after_space(reader))
    throw InputError("{}: text after the end of the array", reader.place());
}

}  // namespace

void read_json_records(const std::filesystem::path& path, const RecordConsumer& consume,
                       const RecordOptions& options) {
  TextReader reader(path);
  if (trim(reader.beginning()).starts_with('[')) {
    read_array(reader, consume);
    return;
  }
  for (std::string line; reader.read_unchecked_line(line);) {
    if (trim(line).empty()) continue;
    Json record;
    try {
      if (!is_utf8(line))
        throw InputError("{}: not valid UTF-8; save the file as UTF-8", reader.place());
      record = parse_record(line, reader.name(), reader.line());
    } catch (const InputError& error) {
      if (!options.on_bad_row) throw;
      options.on_bad_row(error);
      continue;
    }
    if (!consume(record, reader.place())) return;
  }
}

}  // namespace nlptrain::io
