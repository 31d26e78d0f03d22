#pragma once

#include "codec.h"
#include "nlptrain/models/model.h"

namespace nlptrain::tasks::seq2seq {

struct TextForm {
  std::string prefix;
  bool sentence_a_line = false;  ///< Of what it writes.
};

/// Texts are tokenised and cut as in `transformers`. As there, any token may be generated, n-grams
/// are of tokens, and special tokens are left out of the text.
class TextCodec final : public Codec {
 public:
  TextCodec(const std::shared_ptr<const text::Tokenizer>& tokenizer,
            const models::Seq2Seq::Markers& model, TextForm form);

  [[nodiscard]] Encoded encode_source(const text::Sentences& sentences,
                                      std::size_t max_length) const override;
  [[nodiscard]] Encoded encode_target(const text::Sentences& sentences,
                                      std::size_t max_length) const override;
  [[nodiscard]] std::string decode(const text::TokenIds& ids) const override;
  [[nodiscard]] std::string fingerprint() const override;

  /// An InputError if the prefix and the markers fill a source of this length.
  void require_room(std::size_t max_length) const;

 private:
  TextForm form_;
};

}  // namespace nlptrain::tasks::seq2seq
