#pragma once

#include <memory>
#include <string>

#include "nlptrain/decode/token_rules.h"
#include "nlptrain/models/model.h"
#include "nlptrain/text/sentences.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::tasks::seq2seq {

struct Encoded {
  text::TokenIds ids;
  bool truncated = false;
};

/// Between text and a model's token sequences.
class Codec {
 public:
  virtual ~Codec() = default;

  /// No text gives just the tokenizer's framing.
  [[nodiscard]] virtual Encoded encode_source(const text::Sentences& sentences,
                                              std::size_t max_length) const = 0;
  /// From the start marker to the end marker, also when cut. No text gives no ids.
  [[nodiscard]] virtual Encoded encode_target(const text::Sentences& sentences,
                                              std::size_t max_length) const = 0;
  /// Appends a source's segment ids, if the model's input has any.
  virtual void append_segments(const text::TokenIds& /*source*/,
                               std::vector<std::int64_t>& /*segments*/) const {}

  /// Whether a text is to be given as it is, and not as the sentences that are found in it.
  [[nodiscard]] virtual bool is_verbatim() const { return false; }

  /// Readable text from generated ids.
  [[nodiscard]] virtual std::string decode(const text::TokenIds& ids) const = 0;
  /// Equal for codecs that encode alike.
  [[nodiscard]] virtual std::string fingerprint() const = 0;

  [[nodiscard]] const text::Tokenizer& tokenizer() const { return *tokenizer_; }
  [[nodiscard]] const decode::TokenRules& rules() const { return rules_; }
  /// Whether a source of this many tokens had no text.
  [[nodiscard]] bool is_empty(std::int64_t source_tokens) const {
    const text::Framing& framing = tokenizer_->framing();
    return source_tokens == std::ssize(framing.before) + std::ssize(framing.after);
  }

 protected:
  Codec(std::shared_ptr<const text::Tokenizer> tokenizer, decode::TokenRules rules)
      : tokenizer_(std::move(tokenizer)), rules_(std::move(rules)) {}

 private:
  std::shared_ptr<const text::Tokenizer> tokenizer_;
  decode::TokenRules rules_;
};

struct TextForm {
  std::string prefix;
  bool sentence_a_line = false;  ///< Of what it writes.
};

/// For any encoder-decoder but BertSumAbs.
std::unique_ptr<Codec> make_text_codec(const std::shared_ptr<const text::Tokenizer>& tokenizer,
                                       const models::Seq2Seq::Conventions& model, TextForm form);

}  // namespace nlptrain::tasks::seq2seq
