#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/text/sentences.h"

namespace nlptrain::data {

/// Where a split is: a file, folder or glob, and for line-aligned files a second one.
struct SplitSource {
  std::string source;
  std::string target;

  [[nodiscard]] bool given() const { return !source.empty(); }
};

/// A SplitSource with its folders and globs listed.
struct SplitFiles {
  std::vector<std::filesystem::path> sources;
  std::vector<std::filesystem::path> targets;  ///< None, or one per source.
};

struct ArticleColumns {
  std::string article;  ///< If empty, the usual names are tried.
  std::string summary;
};

/// An article and its summary as read. Each is raw text, or a list if the file gave sentences.
struct Article {
  Json body;
  Json summary;
  std::string place;  ///< "file:line" of the summary, or of the record that lacks one.
};

SplitFiles list_article_files(const SplitSource& split);

/// Streams the articles in order, until `consume` returns false. The extension decides the format:
/// `.story`; `.jsonl`, `.ndjson` or `.json`; `.csv` or `.tsv`; `.parquet`; anything else has an
/// article a line.
void read_articles(const SplitFiles& files, const ArticleColumns& columns,
                   const std::function<bool(Article)>& consume);

text::Sentences body_sentences(const Json& body);
/// Like `body_sentences`, but a summary of several lines has exactly one sentence a line.
text::Sentences summary_sentences(const Json& summary);

}  // namespace nlptrain::data
