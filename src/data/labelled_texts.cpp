#include "nlptrain/data/labelled_texts.h"

#include <algorithm>
#include <map>
#include <optional>
#include "data_file.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"

namespace nlptrain::data {
namespace {

using records::RecordFormat;

constexpr std::size_t kTextsRole = 0;
constexpr std::size_t kLabelRole = 1;

bool has_decimal_comma(const Json& label) {
  if (label.is_array()) return std::ranges::any_of(label, has_decimal_comma);
  const std::string text = text_of(label);
  return text.find(',') != std::string::npos && parse_number(text) &&
         !may_group_thousands(text, ',');
}

ColumnChooser chooser_for(const TextLayout& layout, bool needs_labels) {
  Role label = layout.label;
  if (needs_labels) label.need = Role::Need::kAnswer;
  return ColumnChooser({layout.texts, label}, layout.kept);
}

// Reads one file, which can be read more than once.
class FileReader {
 public:
  FileReader(fs::path path, const TextLayout& layout, const TextConsumer& consumer,
             ColumnChooser& chooser)
      : path_(std::move(path)), layout_(layout), consumer_(consumer), chooser_(chooser) {}

  // False if the consumer has had enough.
  bool read(std::optional<RecordFormat> named) {
    records::RecordOptions options{
        .dialect = layout_.dialect,
        .known_columns = chooser_.known_names(),
        .keeps_empty_texts = layout_.keeps_empty_texts,
        .on_classes = [&](const std::string& column,
                          const ColumnNames& names) { class_names_[column] = names; },
        .on_bad_row = consumer_.bad_row};
    format_ = named ? named : find_format(path_, layout_.dialect, options.known_columns);
    if (!format_ && consumer_.needs_labels) format_ = RecordFormat::kTable;
    if (format_ == RecordFormat::kTable && lacks_header(options.known_columns))
      options.header = layout_.implied_header;
    if (format_) {
      records::read_records(path_, *format_, std::bind_front(&FileReader::take_record, this),
                            options);
    } else {
      read_lines();
    }
    return wanted_;
  }

  bool read_with_labels(const fs::path& labels) {
    read_aligned_lines(
        path_, labels, layout_.dialect.encoding,
        [&](const std::string& text, const std::string& label, const std::string& place) {
          if (trim(text).empty() && trim(label).empty()) return true;
          return pass_on({.texts = texts_in(text), .label = label, .place = place});
        });
    return wanted_;
  }

 private:
  [[nodiscard]] bool lacks_header(const ColumnNames& known) const {
    if (layout_.implied_header.empty()) return false;
    const std::vector<std::string> lines = first_lines(path_, layout_.dialect);
    if (lines.empty() || trim(lines.front()).find('\t') == std::string::npos) return false;
    return std::ranges::none_of(split(lines.front(), "\t"), [&](std::string_view field) {
      return std::ranges::count(known, column_key(replace_all(field, "\"", "")), column_key) > 0;
    });
  }

  [[nodiscard]] bool allows(std::size_t texts) const {
    return std::ranges::count(layout_.texts.choices, texts, &ColumnNames::size) > 0;
  }

  [[nodiscard]] std::vector<std::string> texts_in(const std::string& line) const {
    if (allows(2) && layout_.dialect.separator != records::kNoSeparator &&
        std::ranges::count(line, '\t') == 1)
      return {line.substr(0, line.find('\t')), line.substr(line.find('\t') + 1)};
    return !allows(1) && trim(line).empty() ? std::vector<std::string>(2) : std::vector{line};
  }

  void read_lines() {
    if (allows(1)) refuse_headless_table(path_, layout_.dialect, allows(2) ? 1 : 0);
    refuse_to_keep_from_lines(path_, layout_.kept);
    records::TextReader reader(path_, layout_.dialect.encoding);
    for (std::string line; wanted_ && reader.read_line(line);) {
      if (std::vector<std::string> texts = texts_in(line); allows(texts.size())) {
        pass_on({.texts = std::move(texts), .place = reader.place()});
      } else {
        consumer_.bad_row(InputError("{}: expected two texts with a tab between them, got {} tabs",
                                     reader.place(), std::ranges::count(line, '\t')));
      }
    }
  }

  [[nodiscard]] LabelledText row_of(const Json& record, const std::string& place) const {
    chooser_.require_roles(place, /*has_header=*/false);
    LabelledText row{.columns = chooser_.columns(kTextsRole),
                     .place = place,
                     .kept = chooser_.kept_cells(record, place)};
    for (const std::string& column : row.columns) {
      const Json& value = record[column];
      if (value.is_structured())
        throw InputError("{}: \"{}\" must be text, got {}", place, column, value.type_name());
      row.texts.push_back(text_of(value));
    }
    row.label_columns = chooser_.columns(kLabelRole);
    for (const std::string& column : row.label_columns) {
      (row.label_columns.size() > 1 ? row.label.emplace_back() : row.label) = record[column];
      if (class_names_.contains(column)) row.class_names = class_names_.at(column);
    }
    return row;
  }

  bool take_record(const Json& record, const std::string& place) {
    chooser_.choose(record, place);
    // What the first record lacks is a mistake in the settings, and no bad row.
    if (std::exchange(is_first_, false) &&
        (format_ != RecordFormat::kJson || chooser_.columns(kTextsRole).empty())) {
      const bool is_table = format_ == RecordFormat::kTable;
      chooser_.require_roles(is_table ? path_.string() + ":1" : place,
                             is_table && layout_.dialect.has_header);
    }
    LabelledText row;
    try {
      row = row_of(record, place);
    } catch (const InputError& error) {
      consumer_.bad_row(error);
      return wanted_;
    }
    return pass_on(std::move(row));
  }

  bool pass_on(LabelledText row) {
    row.has_blank_label =
        row.label.is_string() && trim(row.label.get_ref<const std::string&>()).empty();
    if (row.has_blank_label) row.label = nullptr;
    if (layout_.decimal_mark && row.label.is_string())
      ungroup(row.label, row.place, *layout_.decimal_mark);
    for (std::size_t i = 0; row.label_columns.size() > 1 && i < row.label.size(); ++i) {
      if (layout_.decimal_mark && row.label[i].is_string())
        ungroup(row.label[i], row.place, *layout_.decimal_mark);
    }
    return wanted_ = consumer_.row(row);
  }

  [[nodiscard]] bool shows_decimal_commas() const {
    if (!format_) return false;
    TextLayout plain = layout_;
    plain.decimal_mark.reset();
    const TextConsumer searcher{
        .row = [](const LabelledText& row) { return !has_decimal_comma(row.label); },
        .bad_row = [](const InputError& /*error*/) {},
        .needs_labels = consumer_.needs_labels};
    ColumnChooser chooser = chooser_for(plain, searcher.needs_labels);
    return !FileReader(path_, plain, searcher, chooser).read(format_);
  }

  // Takes the marks between thousands out of a label.
  void ungroup(Json& cell, const std::string& place, DecimalMark decimal) {
    auto& label = cell.get_ref<std::string&>();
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
        place, label);
  }

  fs::path path_;
  const TextLayout& layout_;
  const TextConsumer& consumer_;
  ColumnChooser& chooser_;
  std::optional<RecordFormat> format_;
  std::map<std::string, ColumnNames> class_names_;
  bool is_first_ = true;
  bool wanted_ = true;
  bool has_decimal_commas_ = false;
};

}  // namespace

Json LabelledText::named_label() const {
  const bool has_name = label.is_number_integer() && label >= 0 && label < class_names.size();
  return has_name ? Json(class_names[label.get<std::size_t>()]) : label;
}

std::string read_labelled_texts(const SplitFiles& files, const TextLayout& layout,
                                const TextConsumer& consumer) {
  ColumnChooser chooser = chooser_for(layout, consumer.needs_labels);
  bool wanted = true;
  for (std::size_t i = 0; i < files.sources.size() && wanted; ++i) {
    const fs::path& path = files.sources[i];
    if (!files.targets.empty()) {
      wanted = FileReader(path, layout, consumer, chooser).read_with_labels(files.targets[i]);
      continue;
    }
    with_regular_file(path, [&](const fs::path& file, const Renamer& renamed) {
      TextConsumer renaming = consumer;
      renaming.row = [&](LabelledText row) {
        row.place = renamed(row.place);
        return consumer.row(row);
      };
      renaming.bad_row = [&](const InputError& error) {
        consumer.bad_row(InputError("{}", renamed(error.what())));
      };
      wanted = FileReader(file, layout, file == path ? consumer : renaming, chooser)
                   .read(records::record_format_of(path));
    });
  }
  return chooser.account();
}

}  // namespace nlptrain::data
