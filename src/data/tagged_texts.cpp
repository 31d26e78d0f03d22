#include "nlptrain/data/tagged_texts.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "conll.h"
#include "marked_spans.h"
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/metrics/tags.h"

namespace nlptrain::data {
namespace {

constexpr std::size_t kWordsRole = 0;
constexpr std::size_t kRawRole = 1;
constexpr std::size_t kTagsRole = 2;

std::vector<std::string> conll_extensions() {
  return {".conll", ".conllu", ".iob", ".iob2", ".bio"};
}

ColumnChooser tagged_chooser(const TaggedLayout& layout) {
  using enum Role::Need;
  return ColumnChooser({Role::of("data.text", layout.text_column, usual_word_columns(), kOptional),
                        Role::of("data.text", layout.text_column, {"text", "sentence"}, kOptional),
                        Role::of("data.label", layout.label_column, usual_tag_columns(),
                                 layout.kept ? kIncidental : kOptional)},
                       layout.kept);
}

// Tidies the tags, and names those that are numbers. A 0 beside other tags is no number's.
void name_tags(std::vector<std::string>& tags, std::span<const std::string> names) {
  for (std::string& tag : tags) tag = metrics::tidy_tag(tag);
  if (std::ranges::count(tags, "") > 0) throw InputError("a word has an empty tag");
  const auto is_number = [&](const std::string& tag) {
    return std::ranges::all_of(tag, is_ascii_digit) && std::ranges::count(names, tag) == 0;
  };
  if (!std::ranges::all_of(tags, is_number)) return;
  for (std::string& tag : tags) {
    const double number = parse_number(tag).value_or(static_cast<double>(names.size()));
    if (number >= static_cast<double>(names.size()))
      throw InputError(
          "the tag {} is a number; list the names that the numbers stand for, from 0, in "
          "data.classes",
          utf8_prefix(tag, 40));
    tag = metrics::tidy_tag(names[static_cast<std::size_t>(number)]);
  }
}

// Prodigy's tokens are objects.
std::vector<std::string> texts_in_list(const Json& list, const char* noun) {
  std::vector<std::string> texts;
  for (const Json& item : list) {
    const Json& text = item.contains("text") ? item["text"] : item;
    if (text.is_structured())
      throw InputError("a {} must be text, got {}", noun, utf8_prefix(to_line(item), 60));
    texts.push_back(text_of(text));
  }
  return texts;
}

class TaggedReader {
 public:
  TaggedReader(const TaggedLayout& layout, const TaggedConsumer& consumer)
      : layout_(layout), consumer_(consumer), chooser_(tagged_chooser(layout)) {}

  // False if the consumer has had enough.
  bool read(const fs::path& path, const fs::path& file, const Renamer& renamed) {
    renamed_ = renamed;
    class_names_.clear();
    is_first_ = true;
    const auto bad_row = [&](const InputError& error) {
      consumer_.bad_row(InputError("{}", renamed(error.what())));
    };
    const auto named = records::record_format_of(path);
    format_ = named ? named : find_format(file, layout_.dialect, chooser_.known_names());
    if (has_conll_columns(path, file)) {
      refuse_to_keep_from_lines(file, layout_.kept);
      read_conll(
          file, layout_,
          {[&](TaggedText text) { return pass_on(std::move(text), layout_.tag_names); }, bad_row});
    } else if (format_) {
      records::read_records(
          file, *format_, std::bind_front(&TaggedReader::take_record, this),
          {.dialect = layout_.dialect,
           .known_columns = chooser_.known_names(),
           .keeps_empty_texts = true,
           .on_classes = [&](const std::string& column,
                             const ColumnNames& names) { class_names_[column] = names; },
           .on_bad_row = bad_row});
    } else {
      read_lines(file);
    }
    return wanted_;
  }

  [[nodiscard]] std::string account() const { return chooser_.account(); }

 private:
  [[nodiscard]] bool has_conll_columns(const fs::path& path, const fs::path& file) const {
    const std::string extension = io::format_of(path);
    if (std::ranges::count(conll_extensions(), extension) > 0) return true;
    if (format_ && (format_ != records::RecordFormat::kTable || extension == ".csv")) return false;
    if (layout_.kept)
      return layout_.dialect.separator != records::kNoSeparator &&
             looks_like_conll(file, layout_.dialect);
    // A table of whole texts has their tags as lists.
    const std::vector<std::string> lines = first_lines(file, layout_.dialect);
    return !format_ || lines.size() < 2 || lines[1].find("\t\"[") == std::string::npos;
  }

  void read_lines(const fs::path& file) {
    refuse_headless_table(file, layout_.dialect);
    refuse_to_keep_from_lines(file, layout_.kept);
    records::TextReader reader(file, layout_.dialect.encoding);
    for (std::string line; wanted_ && reader.read_line(line);)
      pass_on({.raw = line, .place = reader.place()}, {});
  }

  [[nodiscard]] Json cell_of(const Json& record, std::size_t role) const {
    if (chooser_.columns(role).empty()) return {};
    const Json& cell = record[chooser_.columns(role).front()];
    const bool may_be_packed = format_ == records::RecordFormat::kTable &&
                               (role != kRawRole || !layout_.text_column.empty());
    return may_be_packed ? unpacked_cell(cell) : cell;
  }

  // Words go with a list of tags, and a raw text with a list of spans.
  void fill(TaggedText& text, const Json& record) const {
    const Json words = cell_of(record, kWordsRole);
    const Json raw = cell_of(record, kRawRole);
    Json labels = layout_.kept ? Json() : cell_of(record, kTagsRole);
    if (labels.is_string() && trim(text_of(labels)).empty()) labels = Json::array();
    if (!labels.is_null() && !labels.is_array())
      throw InputError("the labels must be a list of tags or of spans, got {}",
                       utf8_prefix(to_line(labels), 60));
    text.has_labels = labels.is_array();
    // New words are tagged as they are. Prodigy's, which are objects, go with spans.
    const bool keeps_words =
        words.is_array() && !text.has_labels && (words.empty() || !words.front().is_object());
    const bool has_tags = !labels.empty() && !labels.front().is_structured();
    if (!has_tags && !chooser_.columns(kRawRole).empty() && !raw.is_structured() && !keeps_words) {
      text.raw = text_of(raw);
      text.spans = marked_spans(labels, *text.raw);
      return;
    }
    const Json& list = words.is_array() ? words : raw;
    if (!list.is_array())
      throw InputError(
          "{}; data.text names the column",
          has_tags ? "tags need a list of words" : "expected a list of words or a text");
    text.words = texts_in_list(list, "word");
    text.tags = texts_in_list(labels, "tag");
    if (text.has_labels && text.tags.size() != text.words.size())
      throw InputError("it has {} words but {} tags", text.words.size(), text.tags.size());
  }

  bool take_record(const Json& outer, const std::string& line) {
    // Label Studio has the text one level down.
    Json record = outer;
    if (const auto inner = outer.find("data"); inner != outer.end() && inner->is_object())
      record.update(*inner);
    TaggedText text{.place = renamed_(line)};
    chooser_.choose(record, text.place);
    // What the first record lacks is a mistake in the settings, and no bad row.
    if (std::exchange(is_first_, false) && chooser_.columns(kWordsRole).empty() &&
        chooser_.columns(kRawRole).empty()) {
      ColumnChooser strict(
          {Role::of("data.text", layout_.text_column, {"tokens"}, Role::Need::kInput)});
      strict.choose(record, text.place);
      strict.require_roles(text.place,
                           format_ == records::RecordFormat::kTable && layout_.dialect.has_header);
    }
    try {
      text.kept = chooser_.kept_cells(record, text.place);
      blaming(text.place, [&] { fill(text, record); });
    } catch (const InputError& error) {
      consumer_.bad_row(error);
      return wanted_;
    }
    const auto own = class_names_.find(join(chooser_.columns(kTagsRole), ""));
    return pass_on(std::move(text), own == class_names_.end() ? layout_.tag_names : own->second);
  }

  bool pass_on(TaggedText text, std::span<const std::string> names) {
    text.place = renamed_(text.place);
    try {
      blaming(text.place, [&] { name_tags(text.tags, names); });
    } catch (const InputError& error) {
      consumer_.bad_row(error);
      return wanted_;
    }
    return wanted_ = consumer_.text(text);
  }

  const TaggedLayout& layout_;
  const TaggedConsumer& consumer_;
  ColumnChooser chooser_;
  Renamer renamed_;
  std::optional<records::RecordFormat> format_;
  std::map<std::string, ColumnNames> class_names_;
  bool is_first_ = true;
  bool wanted_ = true;
};

}  // namespace

SplitFiles list_tagged_files(const std::string& pattern) {
  std::vector<std::string> extensions = conll_extensions();
  extensions.emplace_back(".txt");
  return list_split_files({pattern}, extensions);
}

std::string read_tagged_texts(const SplitFiles& files, const TaggedLayout& layout,
                              const TaggedConsumer& consumer) {
  TaggedReader reader(layout, consumer);
  read_each_file(files.sources, std::bind_front(&TaggedReader::read, &reader));
  return reader.account();
}

}  // namespace nlptrain::data
