#pragma once

#include <memory>

#include "../seq2seq/codec.h"

namespace nlptrain::tasks::summarization {

/// Between sentences and BertSumAbs's token sequences.
///
/// Its three markers are the vocabulary's first three unused tokens: [unused0] to start, [unused1]
/// to end and [unused2] between sentences, or one higher each where there is no [unused0]. A
/// vocabulary without them, as RoBERTa's, gives its first, last and mask tokens.
std::unique_ptr<seq2seq::Codec> make_codec(const std::shared_ptr<const text::Tokenizer>& tokenizer);

}  // namespace nlptrain::tasks::summarization
