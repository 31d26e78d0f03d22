
#include "codec.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::seq2seq {
namespace {

decode::TokenRules rules_of(const text::Tokenizer& tokenizer,
                            const models::Seq2Seq::Markers& model) {
  if (model.end >= tokenizer.size())
    throw InputError("eos_token_id is {}, but the tokenizer has {} tokens", model.end,
                     tokenizer.size());
  if (tokenizer.framing().after.empty())
    throw InputError(
        "an encoder-decoder needs a tokenizer that ends a text with a marker, such as </s>");
  decode::TokenRules rules{static_cast<text::TokenId>(model.start),
                           static_cast<text::TokenId>(model.end),
                           std::vector(tokenizer.size(), decode::TokenKind::kWordStart)};
  rules.kinds[rules.end] = decode::TokenKind::kBoundary;
  return rules;
}

// Texts are tokenised and cut as in `transformers`. As there, any token may be generated, n-grams
// are of tokens, and special tokens are left out of the text.
class TextCodec final : public Codec {
 public:
  TextCodec(const std::shared_ptr<const text::Tokenizer>& tokenizer,
            const models::Seq2Seq::Markers& model, TextForm form)
      : Codec(tokenizer, rules_of(*tokenizer, model)), form_(std::move(form)) {}

  [[nodiscard]] Encoded encode_source(const text::Sentences& sentences,
                                      std::size_t max_length) const override {
    const text::Framing& framing = tokenizer().framing();
    const std::string whole = join(sentences, " ");
    Encoded source{framing.before};
    // What the tokenizer makes nothing of, such as a no-break space, is no text either.
    if (text::TokenIds none; !tokenizer().append(whole, 0, none)) {
      source.truncated = !tokenizer().append_truncated(
          form_.prefix + whole, max_length - framing.after.size(), source.ids);
    }
    source.ids.insert(source.ids.end(), framing.after.begin(), framing.after.end());
    return source;
  }

  [[nodiscard]] Encoded encode_target(const text::Sentences& sentences,
                                      std::size_t max_length) const override {
    Encoded target{{rules().start}};
    target.truncated = !tokenizer().append_truncated(join(sentences, " "), max_length, target.ids);
    if (target.ids.size() == 1) return {};
    target.ids.push_back(rules().end);
    return target;
  }

  [[nodiscard]] std::string decode(const text::TokenIds& ids) const override {
    text::TokenIds ordinary = ids;
    std::erase_if(ordinary, [&](text::TokenId id) { return tokenizer().is_special(id); });
    const std::string written = tokenizer().tidy(tokenizer().decode(ordinary));
    return form_.sentence_a_line ? join(text::split_sentences_of_any_case(written), "\n")
                                 : std::string(trim(written));
  }

  // Checkpoints hold it, so its first word stays whatever the family.
  [[nodiscard]] std::string fingerprint() const override {
    return to_line({"t5", tokenizer().fingerprint(), form_.prefix, rules().start, rules().end});
  }

 private:
  TextForm form_;
};

}  // namespace

std::unique_ptr<Codec> make_text_codec(const std::shared_ptr<const text::Tokenizer>& tokenizer,
                                       const models::Seq2Seq::Markers& model, TextForm form) {
  return std::make_unique<TextCodec>(tokenizer, model, std::move(form));
}

}  // namespace nlptrain::tasks::seq2seq
