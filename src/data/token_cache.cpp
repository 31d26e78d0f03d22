#include "nlptrain/data/token_cache.h"

#include <algorithm>

#include "nlptrain/core/json.h"

namespace nlptrain::data {
namespace {

std::string token_column(std::size_t index) {
  return "tokens/" + std::to_string(index);
}
std::string text_column(std::size_t index) {
  return "texts/" + std::to_string(index);
}

}  // namespace

TokenCacheWriter::TokenCacheWriter(const fs::path& path, io::Access access)
    : staged_(path, access), file_(staged_.path(), io::Hdf5File::Mode::kCreate) {}

// A column is its examples' values end to end, and where each example ends.
template <class Column>
void TokenCacheWriter::append_column(const std::string& name, io::Element type,
                                     const std::vector<CachedExample>& examples,
                                     const Column& column) {
  std::vector<std::byte> values;
  std::vector<std::int64_t> ends;
  for (const CachedExample& example : examples) {
    const auto bytes = std::as_bytes(column(example));
    values.insert(values.end(), bytes.begin(), bytes.end());
    ends.push_back(column_sizes_[name] += std::ssize(column(example)));
  }
  file_.append(name + "/values", type, values);
  file_.append(name + "/ends", io::Element::kInt64, std::as_bytes(std::span(ends)));
}

void TokenCacheWriter::append(const std::vector<CachedExample>& examples) {
  if (examples.empty()) return;
  token_columns_ = examples.front().tokens.size();
  text_columns_ = examples.front().texts.size();
  for (std::size_t i = 0; i < token_columns_; ++i) {
    append_column(token_column(i), io::Element::kInt32, examples,
                  [&](const CachedExample& example) { return std::span(example.tokens.at(i)); });
  }
  for (std::size_t i = 0; i < text_columns_; ++i) {
    append_column(text_column(i), io::Element::kByte, examples,
                  [&](const CachedExample& example) { return std::span(example.texts.at(i)); });
  }
}

void TokenCacheWriter::finish(const Counts& counts, const std::string& note) {
  const std::string manifest = to_line({{"token_columns", token_columns_},
                                        {"text_columns", text_columns_},
                                        {"counts", counts},
                                        {"note", note}});
  // Appended, not written, to get the chunks' checksums.
  file_.append("manifest", io::Element::kByte, std::as_bytes(std::span(manifest)));
  file_.close();
  staged_.publish();
}

TokenCache::TokenCache(const fs::path& path) : file_(path, io::Hdf5File::Mode::kRead) {
  const Json manifest = parse_json(file_.read_text("manifest"), path.string());
  for (std::size_t i = 0; i < manifest.at("token_columns"); ++i)
    tokens_.push_back(open_column(token_column(i)));
  for (std::size_t i = 0; i < manifest.at("text_columns"); ++i)
    texts_.push_back(open_column(text_column(i)));
  counts_ = manifest.at("counts").get<Counts>();
  note_ = manifest.at("note");
}

TokenCache::Column TokenCache::open_column(const std::string& name) const {
  std::vector<std::int64_t> offsets(file_.element_count(name + "/ends") + 1);
  file_.read(name + "/ends", io::Element::kInt64,
             std::as_writable_bytes(std::span(offsets).subspan(1)));
  return {name + "/values", std::move(offsets)};
}

template <class Values>
Values TokenCache::read(const Column& column, io::Element type, std::int64_t begin,
                        std::int64_t end) const {
  Values values(column.offsets.at(end) - column.offsets.at(begin), 0);
  file_.read_range(column.name, type, column.offsets[begin],
                   std::as_writable_bytes(std::span(values)));
  return values;
}

std::int64_t TokenCache::size() const {
  return tokens_.empty() ? 0 : std::ssize(tokens_.front().offsets) - 1;
}

std::int64_t TokenCache::token_count(std::size_t column, std::int64_t example) const {
  return tokens_.at(column).offsets.at(example + 1) - tokens_[column].offsets.at(example);
}

text::TokenIds TokenCache::tokens(std::size_t column, std::int64_t example) const {
  return tokens(column, example, example + 1);
}

text::TokenIds TokenCache::tokens(std::size_t column, std::int64_t begin, std::int64_t end) const {
  return read<text::TokenIds>(tokens_.at(column), io::Element::kInt32, begin, end);
}

text::TokenIds TokenCache::token_range(std::size_t column, std::int64_t begin,
                                       std::int64_t end) const {
  text::TokenIds ids(end - begin);
  file_.read_range(tokens_.at(column).name, io::Element::kInt32, begin,
                   std::as_writable_bytes(std::span(ids)));
  return ids;
}

std::string TokenCache::text(std::size_t column, std::int64_t example) const {
  return read<std::string>(texts_.at(column), io::Element::kByte, example, example + 1);
}

void TokenCache::verify() const {
  constexpr std::int64_t kExamplesAtOnce = 512;
  for (std::int64_t begin = 0; begin < size(); begin += kExamplesAtOnce) {
    const std::int64_t end = std::min(size(), begin + kExamplesAtOnce);
    for (const Column& column : tokens_)
      read<text::TokenIds>(column, io::Element::kInt32, begin, end);
    for (const Column& column : texts_) read<std::string>(column, io::Element::kByte, begin, end);
  }
}

}  // namespace nlptrain::data
