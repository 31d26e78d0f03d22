#include "nlptrain/data/labelled_texts.h"

#include <algorithm>
#include <optional>

#include "columns.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/io/record_reader.h"
#include "nlptrain/io/text_reader.h"

namespace nlptrain::data {
namespace {

using io::RecordFormat;

std::string first_line_of(const fs::path& path, const TextLayout& layout) {
  io::TextReader reader(path, layout.dialect.encoding, /*is_table=*/true);
  std::string line;
  while (reader.read_unchecked_line(line) && trim(line).empty()) {
  }
  // The tab of "sep=" is no padding.
  return io::announced_separator(line) != 0 ? line : std::string(trim(line));
}

// The record's spelling of the first choice that it has in full; empty if there is none.
ColumnNames find_text_columns(const Json& record, const TextLayout& layout) {
  for (const ColumnNames& choice : layout.text_choices) {
    ColumnNames found;
    for (const std::string& name : choice) found.push_back(find_column(record, {name}));
    if (std::ranges::count(found, "") == 0) return found;
  }
  return {};
}

bool is_header(const std::string& line, const TextLayout& layout) {
  constexpr std::size_t kLongestHeader = 20'000;
  return std::ranges::any_of(std::array{"\t", ",", ";"}, [&](const char* separator) {
    // Prose has a space after its commas, and may well begin "Text, ".
    if (*separator != '\t' && line.find(std::string(separator) + " ") != std::string::npos)
      return false;
    Json names = Json::object();
    for (const std::string_view field : split(utf8_prefix(line, kLongestHeader), separator))
      names[replace_all(field, "\"", "")] = true;
    // A lone word is a text, even if the word is "text".
    return names.size() > 1 && !find_text_columns(names, layout).empty();
  });
}

// Nothing for a file of plain lines.
std::optional<RecordFormat> format_of(const fs::path& path, const TextLayout& layout,
                                      bool needs_labels) {
  if (const auto named = io::record_format_of(path)) return named;
  const std::string line = first_line_of(path, layout);
  if (line == "[" || line.starts_with("[{") || line.starts_with("{\"") ||
      (line.starts_with('{') && Json::accept(line)))
    return RecordFormat::kJson;
  if (needs_labels || io::announced_separator(line) != 0 || is_header(line, layout))
    return RecordFormat::kTable;
  return std::nullopt;
}

// pandas writes an empty text as null, and may write one of digits as a number.
std::string text_of(const Json& value) {
  if (value.is_string()) return value;
  return value.is_null() ? "" : to_line(value);
}

bool has_decimal_comma(const Json& label) {
  const std::string text = text_of(label);
  return text.find(',') != std::string::npos && parse_number(text) &&
         !may_group_thousands(text, ',');
}

// Reads one file. Its first record settles which columns are used.
class FileReader {
 public:
  FileReader(fs::path path, const TextLayout& layout, const TextConsumer& consumer)
      : path_(std::move(path)), layout_(layout), consumer_(consumer) {}

  // False if the consumer has had enough.
  bool read() {
    format_ = format_of(path_, layout_, consumer_.needs_labels);
    io::RecordOptions options{.dialect = layout_.dialect,
                              .known_columns = layout_.label_choices,
                              .on_bad_row = consumer_.bad_row};
    for (const ColumnNames& choice : layout_.text_choices)
      std::ranges::copy(choice, std::back_inserter(options.known_columns));
    if (format_ == RecordFormat::kTable && lacks_header()) options.header = layout_.implied_header;
    if (format_) {
      io::read_records(path_, *format_, std::bind_front(&FileReader::take_record, this), options);
    } else {
      read_lines();
    }
    return wanted_;
  }

 private:
  [[nodiscard]] bool lacks_header() const {
    if (layout_.implied_header.empty()) return false;
    const std::string line = first_line_of(path_, layout_);
    return trim(line).find('\t') != std::string::npos && !is_header(line, layout_);
  }

  void read_lines() {
    const auto allows = [&](std::size_t texts) {
      return std::ranges::count(layout_.text_choices, texts, &ColumnNames::size) > 0;
    };
    io::TextReader reader(path_, layout_.dialect.encoding);
    for (std::string line; wanted_ && reader.read_line(line);) {
      const auto tabs = std::ranges::count(line, '\t');
      std::vector<std::string> texts{line};
      if (tabs == 1 && allows(2)) {
        texts = {line.substr(0, line.find('\t')), line.substr(line.find('\t') + 1)};
      } else if (!allows(1) && trim(line).empty()) {
        texts = {"", ""};
      } else if (!allows(1)) {
        consumer_.bad_row(InputError("{}: expected two texts with a tab between them, got {} tabs",
                                     reader.place(), tabs));
        continue;
      }
      wanted_ = consumer_.row({.texts = std::move(texts), .place = reader.place()});
    }
  }

  [[nodiscard]] std::string missing(const Json& record, const std::string& name,
                                    const char* key) const {
    return describe_missing_column(record, name, layout_.is_configurable ? key : "");
  }

  // Of the choice that the record comes nearest to having.
  [[nodiscard]] std::string likeliest_missing_text(const Json& record) const {
    const auto lacks = [&](const std::string& name) { return find_column(record, {name}).empty(); };
    const ColumnNames& nearest = *std::ranges::min_element(
        layout_.text_choices, {},
        [&](const ColumnNames& choice) { return std::ranges::count_if(choice, lacks); });
    return *std::ranges::find_if(nearest, lacks);
  }

  void settle_columns(const Json& record, const std::string& place) {
    const std::string header = format_ == RecordFormat::kTable ? path_.string() + ":1" : place;
    columns_ = find_text_columns(record, layout_);
    if (columns_.empty())
      throw InputError("{}: {}", header,
                       missing(record, likeliest_missing_text(record), "data.text"));
    if (consumer_.needs_labels && find_column(record, layout_.label_choices).empty() &&
        format_ != RecordFormat::kJson) {
      throw InputError("{}: {}", header,
                       missing(record, layout_.label_choices.front(), "data.label"));
    }
  }

  [[nodiscard]] LabelledText row_of(const Json& record, const std::string& place) const {
    LabelledText row{.columns = columns_, .place = place};
    for (const std::string& name : columns_) {
      const std::string column = find_column(record, {name});
      if (column.empty()) throw InputError("{}: {}", place, missing(record, name, "data.text"));
      const Json& value = record[column];
      if (value.is_structured())
        throw InputError("{}: \"{}\" must be text, got {}", place, column, value.type_name());
      row.texts.push_back(text_of(value));
    }
    if (const std::string label = find_column(record, layout_.label_choices); !label.empty()) {
      row.label = record[label];
    } else if (consumer_.needs_labels) {
      throw InputError("{}: {}", place,
                       missing(record, layout_.label_choices.front(), "data.label"));
    }
    if (row.label.is_string() && trim(row.label.get_ref<const std::string&>()).empty())
      row.label = nullptr;
    return row;
  }

  bool take_record(const Json& record, const std::string& place) {
    if (columns_.empty()) settle_columns(record, place);
    std::optional<LabelledText> row;
    try {
      row = row_of(record, place);
    } catch (const InputError& error) {
      consumer_.bad_row(error);
    }
    if (row && layout_.decimal_mark && row->label.is_string()) ungroup(*row, *layout_.decimal_mark);
    if (row) wanted_ = consumer_.row(*row);
    return wanted_;
  }

  [[nodiscard]] bool shows_decimal_commas() const {
    TextLayout plain = layout_;
    plain.decimal_mark.reset();
    const TextConsumer searcher{
        .row = [](const LabelledText& row) { return !has_decimal_comma(row.label); },
        .bad_row = [](const InputError& /*error*/) {},
        .needs_labels = consumer_.needs_labels};
    return !FileReader(path_, plain, searcher).read();
  }

  // Takes the marks between thousands out of a label.
  void ungroup(LabelledText& row, DecimalMark decimal) {
    auto& label = row.label.get_ref<std::string&>();
    const char grouping = decimal == DecimalMark::kComma ? '.' : ',';
    if (!may_group_thousands(label, grouping)) return;
    if (decimal != DecimalMark::kAuto || !parse_number(label)) {
      std::erase(label, grouping);
      return;
    }
    has_decimal_commas_ = has_decimal_commas_ || shows_decimal_commas();
    if (has_decimal_commas_) return;
    throw InputError(
        "{}: the comma in the label \"{}\" may be a decimal mark or stand between thousands; set "
        "data.decimal_mark to comma or point",
        row.place, label);
  }

  fs::path path_;
  const TextLayout& layout_;
  const TextConsumer& consumer_;
  std::optional<RecordFormat> format_;
  ColumnNames columns_;
  bool wanted_ = true;
  bool has_decimal_commas_ = false;
};

// A stream is copied to a file first, because telling its format means reading it twice.
bool read_stream(const fs::path& path, const TextLayout& layout, const TextConsumer& consumer) {
  const io::Staged folder(fs::temp_directory_path() / "nlptrain-input");
  fs::create_directory(folder.path());
  fs::permissions(folder.path(), fs::perms::owner_all);
  const fs::path copy = folder.path() / ("input" + io::format_of(path));
  InputFile stream(path);
  OutputFile file(copy);
  stream.for_each_block([&](std::string_view block) { file.write(block); });
  file.close();
  const auto renamed = [&](const std::string& text) {
    return replace_all(text, copy.string(), stream.name());
  };
  TextConsumer renaming = consumer;
  renaming.row = [&](LabelledText row) {
    row.place = renamed(row.place);
    return consumer.row(row);
  };
  renaming.bad_row = [&](const InputError& error) {
    consumer.bad_row(InputError("{}", renamed(error.what())));
  };
  try {
    return FileReader(copy, layout, renaming).read();
  } catch (const InputError& error) {
    throw InputError("{}", renamed(error.what()));
  }
}

}  // namespace

std::vector<std::filesystem::path> list_text_files(const std::string& pattern) {
  return io::expand_path(pattern, io::record_extensions());
}

void read_labelled_texts(const std::vector<std::filesystem::path>& files, const TextLayout& layout,
                         const TextConsumer& consumer) {
  for (const fs::path& path : files) {
    const bool is_stream = path == "-" || !fs::is_regular_file(path);
    if (!(is_stream ? read_stream(path, layout, consumer)
                    : FileReader(path, layout, consumer).read()))
      return;
  }
}

}  // namespace nlptrain::data
