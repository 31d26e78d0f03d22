#include "text_codec.h"

#include <algorithm>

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

}  // namespace

TextCodec::TextCodec(const std::shared_ptr<const text::Tokenizer>& tokenizer,
                     const models::Seq2Seq::Markers& model, TextForm form)
    : Codec(tokenizer, rules_of(*tokenizer, model)), form_(std::move(form)) {}

void TextCodec::require_room(std::size_t max_length) const {
  if (const std::size_t taken = tokenizer().encode(form_.prefix).size(); taken >= max_length) {
    throw InputError(
        "data.max_length: {} tokens leave no room for text beside the {} of data.prefix and the "
        "markers",
        max_length, taken);
  }
}

Encoded TextCodec::encode_source(const text::Sentences& sentences, std::size_t max_length) const {
  const text::Framing& framing = tokenizer().framing();
  const std::string whole = join(sentences, " ");
  Encoded source{framing.before};
  // What the tokenizer makes nothing of, such as a no-break space, is no text either.
  if (text::TokenIds none; !tokenizer().append(whole, 0, none)) {
    source.truncated = !tokenizer().append_truncated(form_.prefix + whole,
                                                     max_length - framing.after.size(), source.ids);
  }
  source.ids.insert(source.ids.end(), framing.after.begin(), framing.after.end());
  return source;
}

Encoded TextCodec::encode_target(const text::Sentences& sentences, std::size_t max_length) const {
  Encoded target{{rules().start}};
  target.truncated = !tokenizer().append_truncated(join(sentences, " "), max_length, target.ids);
  if (target.ids.size() == 1) return {};
  target.ids.push_back(rules().end);
  return target;
}

std::string TextCodec::decode(const text::TokenIds& ids) const {
  text::TokenIds ordinary = ids;
  std::erase_if(ordinary, [&](text::TokenId id) { return tokenizer().is_special(id); });
  const std::string written = tokenizer().tidy(tokenizer().decode(ordinary));
  return form_.sentence_a_line ? join(text::split_sentences_of_any_case(written), "\n")
                               : std::string(trim(written));
}

// Checkpoints hold it, so its first word stays whatever the family.
std::string TextCodec::fingerprint() const {
  return to_line({"t5", tokenizer().fingerprint(), form_.prefix, rules().start, rules().end});
}

}  // namespace nlptrain::tasks::seq2seq
