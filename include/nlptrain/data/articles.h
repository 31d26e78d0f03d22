#pragma once

#include <string>

#include "nlptrain/data/text_pairs.h"
#include "nlptrain/text/sentences.h"

namespace nlptrain::data {

struct ArticleColumns {
  std::string article;  ///< If empty, the usual names are tried.
  std::string summary;
};

/// Articles and their summaries. Each is raw text, or a list if the file gave sentences.
PairFormat article_format(const ArticleColumns& columns,
                          Role::Need summary = Role::Need::kOptional);

text::Sentences body_sentences(const Json& body);
/// Like `body_sentences`, but a summary of several lines has exactly one sentence a line.
text::Sentences summary_sentences(const Json& summary);

}  // namespace nlptrain::data
