#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/hdf5_file.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::data {

/// A prepared example: columns of token ids and columns of text, whose meaning the task decides.
struct CachedExample {
  std::vector<text::TokenIds> tokens;
  std::vector<std::string> texts;
};

/// Tallies made while preparing, such as how many examples were truncated.
using Counts = std::map<std::string, std::int64_t>;

/// Writes a token cache, which appears at `path` only when finished.
class TokenCacheWriter {
 public:
  explicit TokenCacheWriter(const fs::path& path, io::Access access = io::Access::kUsual);

  /// All examples must have the same columns.
  void append(const std::vector<CachedExample>& examples);
  void finish(const Counts& counts, const std::string& note = "");

 private:
  template <class Column>
  void append_column(const std::string& name, io::Element type,
                     const std::vector<CachedExample>& examples, const Column& column);

  io::Staged staged_;
  io::Hdf5File file_;
  std::map<std::string, std::int64_t> column_sizes_;
  std::size_t token_columns_ = 0;
  std::size_t text_columns_ = 0;
};

/// Reads examples from a token cache on demand. Only their offsets stay in memory.
class TokenCache {
 public:
  explicit TokenCache(const fs::path& path);

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] const std::string& note() const { return note_; }
  [[nodiscard]] std::int64_t token_count(std::size_t column, std::int64_t example) const;
  [[nodiscard]] text::TokenIds tokens(std::size_t column, std::int64_t example) const;
  /// Those of examples [begin, end), end to end.
  [[nodiscard]] text::TokenIds tokens(std::size_t column, std::int64_t begin,
                                      std::int64_t end) const;
  /// Where each example's tokens begin when all lie end to end, and last of all where they end.
  [[nodiscard]] const std::vector<std::int64_t>& token_offsets(std::size_t column) const {
    return tokens_.at(column).offsets;
  }
  /// Tokens [begin, end) in that order, whichever examples they belong to.
  [[nodiscard]] text::TokenIds token_range(std::size_t column, std::int64_t begin,
                                           std::int64_t end) const;
  [[nodiscard]] std::string text(std::size_t column, std::int64_t example) const;

  /// Reads everything once, and throws if a checksum fails.
  void verify() const;

 private:
  struct Column {
    std::string name;
    std::vector<std::int64_t> offsets;  // One more than there are examples.
  };

  [[nodiscard]] Column open_column(const std::string& name) const;
  template <class Values>
  Values read(const Column& column, io::Element type, std::int64_t begin, std::int64_t end) const;

  io::Hdf5File file_;
  std::vector<Column> tokens_;
  std::vector<Column> texts_;
  Counts counts_;
  std::string note_;
};

}  // namespace nlptrain::data
