#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "nlptrain/records/dialect.h"

namespace nlptrain::data {

struct CorpusLayout {
  std::string text_column;  ///< In JSON and tables; if empty, `text`.
  /// Give a file or a record that lacks a final line break one.
  bool completes_lines = false;
  bool completes_records = false;  ///< Likewise, but only a record with text.
  records::Dialect dialect;
};

std::vector<std::filesystem::path> list_corpus_files(const std::string& pattern);

/// Streams the text of plain files, or of each record of JSON files and tables, in passages of
/// bounded size. Lines end in LF. A long text is cut between words, where that is possible.
/// `end_record` is called after each record with text. Returns `ColumnChooser::account`.
std::string read_corpus(
    const std::vector<std::filesystem::path>& files, const CorpusLayout& layout,
    const std::function<void(std::string_view passage)>& consume,
    const std::function<void()>& end_record = [] {});

}  // namespace nlptrain::data
