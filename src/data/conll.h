#pragma once

#include "data_file.h"
#include "nlptrain/data/tagged_texts.h"

namespace nlptrain::data {

/// What a header may call the columns.
const ColumnNames& usual_word_columns();
const ColumnNames& usual_tag_columns();

/// Whether the file begins with columns of words and tags, and not with prose.
bool looks_like_conll(const fs::path& path, const records::Dialect& dialect);

/// Streams the sentences of a file that has a word a line, and a blank line after each sentence.
/// Tags are as the file has them. False if the consumer has had enough.
bool read_conll(const fs::path& path, const TaggedLayout& layout, const TaggedConsumer& consumer);

}  // namespace nlptrain::data
