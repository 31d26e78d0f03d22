#include <algorithm>

#include "codec.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/models/blueprint.h"

namespace nlptrain::tasks::seq2seq {
namespace {

decode::TokenRules rules_of(const text::Tokenizer& tokenizer,
                            const models::Seq2Seq::Conventions& model) {
  for (const auto& [key, id] :
       {std::pair("eos_token_id", model.end), {"decoder_start_token_id", model.start}}) {
    if (id >= tokenizer.size())
      throw InputError("{} is {}, but the tokenizer has {} tokens", key, id, tokenizer.size());
  }
  if (tokenizer.framing().after.empty())
    throw InputError(
        "an encoder-decoder needs a tokenizer that ends a text with a marker, such as </s>");
  decode::TokenRules rules{static_cast<text::TokenId>(model.start),
                           static_cast<text::TokenId>(model.end),
                           std::vector(std::min<std::int64_t>(tokenizer.size(), model.vocabulary),
                                       decode::TokenKind::kWordStart)};
  rules.kinds[rules.end] = decode::TokenKind::kBoundary;
  return rules;
}

// Texts are tokenised and cut as in `transformers`. As there, any token may be generated, n-grams
// are of tokens, and special tokens are left out of the text.
class TextCodec final : public Codec {
 public:
  TextCodec(const std::shared_ptr<const text::Tokenizer>& tokenizer,
            const models::Seq2Seq::Conventions& model, TextForm form)
      : Codec(tokenizer, rules_of(*tokenizer, model)),
        form_(std::move(form)),
        is_verbatim_(model.is_verbatim) {}

  [[nodiscard]] bool is_verbatim() const override { return is_verbatim_; }

  [[nodiscard]] Encoded encode_source(const text::Sentences& sentences,
                                      std::size_t max_length) const override {
    const text::Framing& framing = tokenizer().framing();
    const std::string whole = join(sentences, " ");
    Encoded source{framing.before};
    // What the tokenizer makes nothing of, such as a no-break space, is no text either.
    if (text::TokenIds none; !trim(whole).empty() && !tokenizer().append(whole, 0, none)) {
      source.truncated = !tokenizer().append_truncated(
          form_.prefix + whole, max_length - framing.after.size(), source.ids);
    }
    source.ids.insert(source.ids.end(), framing.after.begin(), framing.after.end());
    return within_vocabulary(std::move(source));
  }

  [[nodiscard]] Encoded encode_target(const text::Sentences& sentences,
                                      std::size_t max_length) const override {
    const text::Tokenizer& own = tokenizer().for_targets();
    const std::string whole = join(sentences, " ");
    Encoded target{{rules().start}};
    if (is_verbatim_) std::ranges::copy(own.framing().before, std::back_inserter(target.ids));
    const std::size_t markers = target.ids.size();
    target.truncated = !own.append_truncated(whole, max_length, target.ids);
    if (target.ids.size() == markers || trim(whole).empty()) return {};
    target.ids.push_back(rules().end);
    return within_vocabulary(std::move(target));
  }

  [[nodiscard]] std::string decode(const text::TokenIds& ids) const override {
    const text::Tokenizer& own = tokenizer().for_targets();
    text::TokenIds ordinary = ids;
    std::erase_if(ordinary, [&](text::TokenId id) { return own.is_special(id); });
    const std::string written = own.tidy(own.decode(ordinary));
    return form_.sentence_a_line ? join(text::split_sentences_of_any_case(written), "\n")
                                 : std::string(trim(written));
  }

  // Checkpoints hold it, so its first word stays whatever the family.
  [[nodiscard]] std::string fingerprint() const override {
    Json parts = {"t5", tokenizer().fingerprint(), form_.prefix, rules().start, rules().end};
    if (is_verbatim_) parts.push_back(rules().kinds.size());
    return to_line(parts);
  }

 private:
  [[nodiscard]] Encoded within_vocabulary(Encoded encoded) const {
    for (text::TokenId& id : encoded.ids) {
      if (id >= std::ssize(rules().kinds)) id = models::unknown_token(tokenizer());
    }
    return encoded;
  }

  TextForm form_;
  bool is_verbatim_;
};

}  // namespace

std::unique_ptr<Codec> make_text_codec(const std::shared_ptr<const text::Tokenizer>& tokenizer,
                                       const models::Seq2Seq::Conventions& model, TextForm form) {
  return std::make_unique<TextCodec>(tokenizer, model, std::move(form));
}

}  // namespace nlptrain::tasks::seq2seq
