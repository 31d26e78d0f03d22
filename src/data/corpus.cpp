#include "nlptrain/data/corpus.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/labelled_texts.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/io/record_reader.h"
#include "nlptrain/io/text_reader.h"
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
  io::TextReader reader(path, layout.dialect.encoding);
  std::int64_t line = 1;
  const StretchConsumer check_and_consume = [&](std::string_view passage) {
    const std::vector<std::string_view> lines = split(passage, "\n");
    const auto bad = std::ranges::find_if_not(lines, io::is_utf8);
    if (bad != lines.end()) {
      throw InputError("{}:{}: {}", reader.name(), line + (bad - lines.begin()), io::kNotUtf8);
    }
    line += std::ssize(lines) - 1;
    consume(passage);
  };
  std::string pending;
  while (reader.append_block(pending)) pending.erase(0, pass_on_front(pending, check_and_consume));
  if (!pending.empty()) pass_on_all(std::move(pending), layout.completes_lines, check_and_consume);
}

}  // namespace

std::vector<std::filesystem::path> list_corpus_files(const std::string& pattern) {
  return io::expand_path(pattern,
                         io::record_extensions({".txt", ".text", ".tokens", ".raw", ".md"}));
}

void read_corpus(const std::vector<std::filesystem::path>& files, const CorpusLayout& layout,
                 const StretchConsumer& consume) {
  const TextLayout columns{
      .text_choices = {{layout.text_column.empty() ? "text" : layout.text_column}},
      .dialect = layout.dialect,
      .is_configurable = true};
  const TextConsumer records{.row =
                                 [&](const LabelledText& row) {
                                   pass_on_all(row.texts.front(), layout.completes_lines, consume);
                                   return true;
                                 },
                             .bad_row = [](const InputError& error) { throw InputError(error); }};
  for (const fs::path& path : files) {
    if (io::record_format_of(path)) {
      read_labelled_texts({path}, columns, records);
    } else {
      read_plain(path, layout, consume);
    }
  }
}

}  // namespace nlptrain::data
