// The pipelines that `transformers` builds for its classes, and nlptrain for a corpus.

#pragma once

#include "definition.h"
#include "nlptrain/text/word_tokenizer.h"
#include "nlptrain/text/wordpiece.h"

namespace nlptrain::text {

LargeJson bert_normaliser_step(const BertNormalisation& normalisation);
BertNormalisation bert_normalisation_of(const LargeJson& step);
Definition describe_bert(WordPieceDefinition wordpiece);

/// Whether it has `[CLS]` and `[SEP]`.
bool is_framed_as_bert(const WordTokenizerDefinition& words);
Definition describe_words(const WordTokenizerDefinition& words);

/// GPT-2's and RoBERTa's steps round a BPE model.
void set_byte_level_steps(bool add_prefix_space, Definition& definition);
/// T5's and XLM-RoBERTa's steps round a Unigram model. `character_map` is compiled, or empty.
void set_sentencepiece_steps(const std::string& character_map, Definition& definition);

/// The last of equal tokens. An InputError if there is none.
TokenId required_id(const std::vector<std::string>& tokens, std::string_view token);

}  // namespace nlptrain::text
