#pragma once

#include "nlptrain/models/t5_config.h"
#include "nlptrain/tasks/seq2seq/codec.h"

namespace nlptrain::tasks::seq2seq {

struct T5Text {
  std::string prefix;
  bool sentence_a_line = false;  ///< Of what it writes.
};

/// Texts are tokenised and cut as in `transformers`. As there, any token may be generated, n-grams
/// are of tokens, and special tokens are left out of the text.
class T5Codec final : public Codec {
 public:
  T5Codec(const std::shared_ptr<const text::Tokenizer>& tokenizer, const models::T5Config& model,
          T5Text form);

  [[nodiscard]] Encoded encode_source(const text::Sentences& sentences,
                                      std::size_t max_length) const override;
  [[nodiscard]] Encoded encode_target(const text::Sentences& sentences,
                                      std::size_t max_length) const override;
  [[nodiscard]] std::string decode(const text::TokenIds& ids) const override;
  [[nodiscard]] std::string fingerprint() const override;

  /// An InputError if the prefix and the markers fill a source of this length.
  void require_room(std::size_t max_length) const;

 private:
  T5Text form_;
};

}  // namespace nlptrain::tasks::seq2seq
