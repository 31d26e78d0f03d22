#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/decode/token_rules.h"
#include "nlptrain/text/sentences.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::tasks::summarization {

struct Encoded {
  text::TokenIds ids;
  bool truncated = false;
};

/// Between sentences and BertSumAbs's token sequences.
///
/// Its three markers are the vocabulary's first three unused tokens: [unused0] to start, [unused1]
/// to end and [unused2] between sentences, or one higher each where there is no [unused0].
class Codec {
 public:
  explicit Codec(std::shared_ptr<const text::Tokenizer> tokenizer);

  /// [CLS] and [SEP] round each sentence, the last one too when it is cut. No text gives just
  /// those.
  [[nodiscard]] Encoded encode_source(const text::Sentences& sentences,
                                      std::size_t max_length) const;
  /// Ends with the end marker, also when cut. No text gives no ids.
  [[nodiscard]] Encoded encode_target(const text::Sentences& sentences,
                                      std::size_t max_length) const;
  /// Appends a source's segment ids, which alternate between 0 and 1 by sentence.
  void append_segments(const text::TokenIds& source, std::vector<std::int64_t>& segments) const;
  /// Readable text, a sentence a line, from generated ids.
  [[nodiscard]] std::string decode(const text::TokenIds& ids) const;

  [[nodiscard]] const text::Tokenizer& tokenizer() const { return *tokenizer_; }
  [[nodiscard]] const decode::TokenRules& rules() const { return rules_; }

 private:
  using Frame = std::function<void(const text::TokenIds& words, text::TokenIds& ids)>;

  [[nodiscard]] Encoded encode(const text::Sentences& sentences, std::size_t max_length,
                               const Frame& frame) const;

  std::shared_ptr<const text::Tokenizer> tokenizer_;
  decode::TokenRules rules_;
  text::TokenId between_sentences_ = 0;
};

}  // namespace nlptrain::tasks::summarization
