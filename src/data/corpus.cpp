#include "nlptrain/data/corpus.h"

#include <algorithm>

#include "data_file.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/labelled_texts.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/records/record_reader.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/text/spaced_words.h"

namespace nlptrain::data {
namespace {

using StretchConsumer = std::function<void(std::string_view)>;

constexpr std::size_t kPassageBytes = std::size_t{1} << 14U;
constexpr std::size_t kLongestUncutBytes = std::size_t{1} << 20U;

// Passes on passages from the front of `text` while it is long, and returns how much that took.
std::size_t pass_on_front(std::string_view text, const StretchConsumer& consume) {
  std::size_t taken = 0;
  for (std::string_view rest = text; rest.size() > kPassageBytes; rest = text.substr(taken)) {
    std::size_t length = text::last_word_end(rest.substr(0, kPassageBytes));
    if (length == 0 && rest.size() <= kLongestUncutBytes) break;
    if (length == 0) length = text::last_word_end(rest.substr(0, kLongestUncutBytes));
    if (length == 0)
      length = std::max<std::size_t>(utf8_prefix(rest, kLongestUncutBytes).size(), 1);
    consume(rest.substr(0, length));
    taken += length;
  }
  return taken;
}

void pass_on_all(std::string text, bool completes_lines, const StretchConsumer& consume) {
  if (completes_lines && !text.ends_with('\n')) text += '\n';
  const std::size_t taken = pass_on_front(text, consume);
  if (taken < text.size()) consume(std::string_view(text).substr(taken));
}

void read_plain(const fs::path& path, const CorpusLayout& layout, const StretchConsumer& consume) {
  records::TextReader reader(path, layout.dialect.encoding);
  std::string pending;
  while (reader.append_block(pending)) pending.erase(0, pass_on_front(pending, consume));
  if (!pending.empty()) pass_on_all(std::move(pending), layout.completes_lines, consume);
}

// JSON may be just what a model is to learn, unless it has the text's column.
bool holds_records(const fs::path& path, const records::Dialect& dialect,
                   const std::string& column) {
  if (records::record_format_of(path)) return true;
  const std::optional<records::RecordFormat> format = find_format(path, dialect, {column});
  if (format != records::RecordFormat::kJson) return format.has_value();
  const Json first =
      Json::parse(first_lines(path, dialect).front(), nullptr, /*allow_exceptions=*/false);
  return first.is_object() && !find_column(first, column).empty();
}

}  // namespace

std::vector<std::filesystem::path> list_corpus_files(const std::string& pattern) {
  return io::expand_path(pattern,
                         {records::record_extensions({".txt", ".text", ".tokens", ".raw", ".md"})});
}

std::string read_corpus(const std::vector<std::filesystem::path>& files, const CorpusLayout& layout,
                        const StretchConsumer& consume, const std::function<void()>& end_record) {
  const auto take = [&](const LabelledText& row) {
    const bool has_text = !trim(row.texts.front()).empty();
    pass_on_all(row.texts.front(), layout.completes_lines || (layout.completes_records && has_text),
                consume);
    if (has_text) end_record();
    return true;
  };
  const TextConsumer records{.row = take,
                             .bad_row = [](const InputError& error) { throw InputError(error); }};
  TextLayout columns{
      .texts = Role::of("data.text", layout.text_column, {"text"}, Role::Need::kInput),
      .dialect = layout.dialect,
      .keeps_empty_texts = false};
  std::vector<std::string> accounts;
  for (const fs::path& path : files) {
    if (!holds_records(path, layout.dialect, columns.texts.choices.front().front())) {
      read_plain(path, layout, consume);
      continue;
    }
    settle_headless_columns(path, /*needs_labels=*/false, columns);
    const std::string account = read_labelled_texts({.sources = {path}}, columns, records);
    if (!account.empty() && std::ranges::count(accounts, account) == 0) accounts.push_back(account);
  }
  return join(accounts, "; elsewhere, ");
}

}  // namespace nlptrain::data
