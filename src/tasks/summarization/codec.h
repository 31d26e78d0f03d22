#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "../seq2seq/codec.h"

namespace nlptrain::tasks::summarization {

/// Between sentences and BertSumAbs's token sequences.
///
/// Its three markers are the vocabulary's first three unused tokens: [unused0] to start, [unused1]
/// to end and [unused2] between sentences, or one higher each where there is no [unused0]. A
/// vocabulary without them, as RoBERTa's, gives its first, last and mask tokens.
class Codec final : public seq2seq::Codec {
 public:
  explicit Codec(const std::shared_ptr<const text::Tokenizer>& tokenizer);

  /// [CLS] and [SEP] round each sentence, the last one too when it is cut.
  [[nodiscard]] seq2seq::Encoded encode_source(const text::Sentences& sentences,
                                               std::size_t max_length) const override;
  [[nodiscard]] seq2seq::Encoded encode_target(const text::Sentences& sentences,
                                               std::size_t max_length) const override;
  /// They alternate between 0 and 1 by sentence.
  void append_segments(const text::TokenIds& source,
                       std::vector<std::int64_t>& segments) const override;
  /// A sentence a line.
  [[nodiscard]] std::string decode(const text::TokenIds& ids) const override;
  [[nodiscard]] std::string fingerprint() const override;

 private:
  using Frame = std::function<void(const text::TokenIds& words, text::TokenIds& ids)>;

  [[nodiscard]] seq2seq::Encoded encode(const text::Sentences& sentences, std::size_t max_length,
                                        const std::string& lead, const Frame& frame) const;

  text::TokenId between_sentences_;
};

}  // namespace nlptrain::tasks::summarization
