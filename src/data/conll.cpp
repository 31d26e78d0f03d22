#include "conll.h"

#include <algorithm>
#include <charconv>

#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/io/limits.h"
#include "nlptrain/metrics/tags.h"

namespace nlptrain::data {
namespace {

constexpr std::size_t kConlluColumns = 10;

using Fields = std::vector<std::string_view>;

// Between tabs a word may have spaces, or be one.
Fields fields_of(std::string_view line) {
  while (!line.empty() && is_ascii_space(line.back())) line.remove_suffix(1);
  Fields fields = split(line, line.find('\t') == std::string_view::npos ? " " : "\t");
  if (line.find('\t') == std::string_view::npos) std::erase(fields, "");
  for (std::string_view& field : fields) field = trim(field);
  return fields;
}

bool is_entity_tag(std::string_view field) {
  const std::string tag = metrics::tidy_tag(field);
  return tag == metrics::kOutside || metrics::parts_of(tag).is_prefixed;
}

std::optional<std::size_t> whole_number_in(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// "3-4" stands for the words that follow it, and "3.1" for none.
bool is_conllu_extra(std::string_view id) {
  const std::size_t mark = id.find_first_of("-.");
  return mark != std::string_view::npos && whole_number_in(id.substr(0, mark)) &&
         whole_number_in(id.substr(mark + 1));
}

bool is_conllu_row(const Fields& fields) {
  return fields.size() == kConlluColumns &&
         (whole_number_in(fields.front()) || is_conllu_extra(fields.front()));
}

struct Line {
  std::string text;
  std::int64_t number = 0;
};

class ConllReader {
 public:
  ConllReader(const fs::path& path, const TaggedLayout& layout, const TaggedConsumer& consumer)
      : reader_(path, layout.dialect.encoding), layout_(layout), consumer_(consumer) {}

  bool read() {
    std::size_t bytes = 0;
    for (std::string text; reader_.read_line(text);) {
      if (trim(text).empty() || trim(text).starts_with("-DOCSTART-")) {
        bytes = 0;
        if (!finish_block()) return false;
        continue;
      }
      bytes += text.size() + sizeof(Line);
      if (bytes > io::kLongestRecordBytes)
        throw InputError("{}: {} MiB without a blank line, which must end each sentence",
                         reader_.place(), io::kLongestRecordBytes >> 20U);
      block_.push_back({text, reader_.line()});
    }
    return finish_block();
  }

 private:
  [[nodiscard]] std::string place_of(const Line& line) const {
    return fmt::format("{}:{}", reader_.name(), line.number);
  }

  // A hashtag, or # itself, may be a word. It then has the columns that other words have.
  [[nodiscard]] bool is_comment(const Line& line) const {
    if (!line.text.starts_with('#')) return false;
    const Fields fields = fields_of(line.text);
    if (line.text.find('\t') != std::string::npos) return fields.front().starts_with("# ");
    if (columns_ == 1) return fields.size() > 1;
    const bool ends_in_tag =
        is_entity_tag(fields.back()) || std::ranges::none_of(fields.back(), is_ascii_lower);
    return has_tabs_ || fields.size() < 2 || (columns_ > 0 && fields.size() != columns_) ||
           !ends_in_tag;
  }

  [[nodiscard]] std::optional<std::size_t> named_column(const char* key, const std::string& given,
                                                        const ColumnNames& usual,
                                                        const ColumnNames& header) const {
    if (const auto number = whole_number_in(given); number && *number >= 1 && *number <= columns_)
      return *number - 1;
    std::vector<std::size_t> found;
    for (std::size_t column = 0; column < header.size(); ++column) {
      if (std::ranges::count(given.empty() ? usual : ColumnNames{given}, column_key(header[column]),
                             column_key) > 0)
        found.push_back(column);
    }
    if (found.size() == 1) return found.front();
    if (given.empty() && found.empty()) return std::nullopt;
    throw InputError("{}: {} must be one of its {} columns, by number from 1{}", reader_.name(),
                     key, columns_, header.empty() ? "" : " or by name: " + join(header, ", "));
  }

  // Of the first lines, one that names the words' column and another. Above it may be a title.
  ColumnNames take_header() {
    constexpr std::size_t kMostLines = 3;
    for (std::size_t at = 0; at < std::min(block_.size(), kMostLines) && layout_.dialect.has_header;
         ++at) {
      const Fields fields = fields_of(block_[at].text);
      const auto names = [&](const std::string& given, const ColumnNames& usual) {
        return std::ranges::any_of(fields, [&](std::string_view field) {
          return std::ranges::count(usual, column_key(field), column_key) > 0 ||
                 (!given.empty() && !whole_number_in(given) &&
                  column_key(field) == column_key(given));
        });
      };
      if (!names(layout_.text_column, usual_word_columns()) ||
          !names(layout_.label_column, usual_tag_columns()))
        continue;
      ColumnNames header(fields.begin(), fields.end());
      block_.erase(block_.begin(), block_.begin() + static_cast<std::ptrdiff_t>(at) + 1);
      return header;
    }
    return {};
  }

  // Whether the first column counts the words, from 0 or 1.
  [[nodiscard]] bool is_numbered() const {
    const auto first = whole_number_in(fields_of(block_.front().text).front());
    if (columns_ < 3 || !first || *first > 1) return false;
    return block_.size() == 1 || whole_number_in(fields_of(block_[1].text).front()) == *first + 1;
  }

  // From the first sentence.
  void settle_columns() {
    if (header_.empty()) header_ = take_header();
    const auto word =
        std::ranges::find_if(block_, [](const Line& line) { return !line.text.starts_with('#'); });
    if (word != block_.end()) has_tabs_ = trim(word->text).find('\t') != std::string_view::npos;
    if (word != block_.end()) columns_ = fields_of(word->text).size();
    std::erase_if(block_, [&](const Line& line) { return is_comment(line); });
    if (block_.empty()) return;
    const Fields first = fields_of(block_.front().text);
    columns_ = header_.empty() ? first.size() : header_.size();
    is_conllu_ = is_conllu_row(first);
    if (is_conllu_)
      header_ = {"id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"};
    const bool counts = header_.empty() && is_numbered();
    word_column_ = named_column("data.text", layout_.text_column, usual_word_columns(), header_)
                       .value_or(counts ? 1 : 0);
    is_settled_ = true;
    if (layout_.kept || columns_ == 1) return;
    tag_column_ = named_column("data.label", layout_.label_column, usual_tag_columns(), header_);
    if (!tag_column_ && counts && columns_ > 3)
      throw InputError(
          "{}: {} columns follow the words; give the number of the tags' in data.label",
          place_of(block_.front()), columns_ - 2);
    tag_column_ = tag_column_.value_or(columns_ - 1);
  }

  [[nodiscard]] TaggedText sentence() const {
    TaggedText text{.has_labels = tag_column_.has_value(), .place = place_of(block_.front())};
    for (const Line& line : block_) {
      const Fields fields = fields_of(line.text);
      if (fields.size() != columns_)
        throw InputError("{}: expected {} column(s), as the first word has, got {}: {:?}",
                         place_of(line), columns_, fields.size(), utf8_prefix(line.text, 80));
      if (is_conllu_ && is_conllu_extra(fields.front())) continue;
      text.words.emplace_back(fields[word_column_]);
      if (tag_column_) text.tags.emplace_back(fields[*tag_column_]);
    }
    return text;
  }

  bool finish_block() {
    if (!is_settled_) settle_columns();
    std::erase_if(block_, [&](const Line& line) { return is_comment(line); });
    std::optional<TaggedText> text;
    try {
      if (!block_.empty()) text = sentence();
    } catch (const InputError& error) {
      consumer_.bad_row(error);
    }
    block_.clear();
    return !text || text->words.empty() || consumer_.text(*text);
  }

  records::TextReader reader_;
  const TaggedLayout& layout_;
  const TaggedConsumer& consumer_;
  std::vector<Line> block_;
  ColumnNames header_;
  bool is_settled_ = false;
  bool is_conllu_ = false;
  bool has_tabs_ = false;
  std::size_t columns_ = 0;
  std::size_t word_column_ = 0;
  std::optional<std::size_t> tag_column_;
};

}  // namespace

const ColumnNames& usual_word_columns() {
  static const ColumnNames kNames{"tokens", "words", "token", "word", "form"};
  return kNames;
}

const ColumnNames& usual_tag_columns() {
  static const ColumnNames kNames{"tags",     "ner_tags", "labels", "tag",
                                  "ner_tag",  "label",    "ner",    "upos",
                                  "entities", "spans",    "ents",   "annotations"};
  return kNames;
}

bool looks_like_conll(const fs::path& path, const records::Dialect& dialect) {
  std::vector<std::string> lines = first_lines(path, dialect);
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with('#') || line.starts_with("-DOCSTART-");
  });
  // The first may be a header.
  return lines.size() > 1 &&
         std::all_of(lines.begin() + 1, lines.end(), [&](const std::string& line) {
           const Fields fields = fields_of(line);
           return fields.size() > 1 && fields.size() == fields_of(lines.front()).size() &&
                  (is_entity_tag(fields.back()) || is_conllu_row(fields));
         });
}

bool read_conll(const fs::path& path, const TaggedLayout& layout, const TaggedConsumer& consumer) {
  return ConllReader(path, layout, consumer).read();
}

}  // namespace nlptrain::data
