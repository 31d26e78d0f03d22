#include "codec.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/models/blueprint.h"
#include "nlptrain/text/readable.h"

namespace nlptrain::tasks::summarization {
namespace {

using decode::TokenKind;
using seq2seq::Encoded;

enum class Marker : std::uint8_t { kStart, kEnd, kBetweenSentences };

text::TokenId id_of(const text::Tokenizer& tokenizer, Marker marker) {
  const int first = tokenizer.find("[unused0]") ? 0 : 1;
  const auto unused = [&](Marker which) {
    return tokenizer.find(fmt::format("[unused{}]", first + static_cast<int>(which)));
  };
  const auto own = unused(marker);
  if (own && unused(Marker::kStart) && unused(Marker::kEnd) && unused(Marker::kBetweenSentences))
    return *own;
  const std::optional<text::TokenId> mask = models::mask_token(tokenizer);
  if (!mask)
    throw InputError(
        "the vocabulary has neither [unused0], [unused1] and [unused2] nor a mask token, to mark a "
        "summary's start, end and sentences");
  if (marker == Marker::kStart) return tokenizer.framing().before.front();
  return marker == Marker::kEnd ? tokenizer.framing().after.front() : *mask;
}

// BERT's tokenizer drops the spacing, which is guessed again. The others keep it in their tokens.
bool drops_spacing(const text::Tokenizer& tokenizer) {
  return tokenizer.framing().has_segments;
}

decode::TokenRules rules_of(const text::Tokenizer& tokenizer) {
  if (tokenizer.framing().before.empty() || tokenizer.framing().after.empty())
    throw InputError("BertSumAbs needs a tokenizer that frames a text, as with [CLS] and [SEP]");
  decode::TokenRules rules{id_of(tokenizer, Marker::kStart), id_of(tokenizer, Marker::kEnd)};
  for (text::TokenId id = 0; id < tokenizer.size(); ++id) {
    const std::string& token = tokenizer.token(id);
    const bool is_text =
        !token.empty() && !token.starts_with("[unused") && !tokenizer.is_special(id);
    const TokenKind in_word =
        tokenizer.continues_word(id) ? TokenKind::kContinuation : TokenKind::kWordStart;
    rules.kinds.push_back(is_text ? in_word : TokenKind::kNever);
  }
  rules.kinds[rules.end] = rules.kinds[id_of(tokenizer, Marker::kBetweenSentences)] =
      TokenKind::kBoundary;
  return rules;
}

using Frame = std::function<void(const text::TokenIds& words, text::TokenIds& ids)>;

class Codec final : public seq2seq::Codec {
 public:
  explicit Codec(const std::shared_ptr<const text::Tokenizer>& tokenizer)
      : seq2seq::Codec(tokenizer, rules_of(*tokenizer)),
        between_sentences_(id_of(*tokenizer, Marker::kBetweenSentences)) {}

  // [CLS] and [SEP] round each sentence, the last one too when it is cut.
  [[nodiscard]] Encoded encode_source(const text::Sentences& sentences,
                                      std::size_t max_length) const override {
    const Frame frame = [&](const text::TokenIds& words, text::TokenIds& ids) {
      ids.push_back(tokenizer().framing().before.front());
      ids.insert(ids.end(), words.begin(), words.end());
      ids.push_back(tokenizer().framing().after.front());
    };
    Encoded source = encode(sentences, max_length, "", frame);
    if (source.ids.empty()) frame({}, source.ids);
    return source;
  }

  [[nodiscard]] Encoded encode_target(const text::Sentences& sentences,
                                      std::size_t max_length) const override {
    // With a space, a sentence's first token starts a word, as the search's n-grams need.
    const std::string lead = drops_spacing(tokenizer()) ? "" : " ";
    Encoded target =
        encode(sentences, max_length, lead, [&](const text::TokenIds& words, text::TokenIds& ids) {
          ids.push_back(ids.empty() ? rules().start : between_sentences_);
          // ModernBERT's tokenizer takes "[unused0]" in a text for that token.
          std::ranges::copy_if(words, std::back_inserter(ids), [&](text::TokenId id) {
            return id != rules().start && id != rules().end && id != between_sentences_;
          });
        });
    if (!target.ids.empty()) target.ids.push_back(rules().end);
    return target;
  }

  // They alternate between 0 and 1 by sentence.
  void append_segments(const text::TokenIds& source,
                       std::vector<std::int64_t>& segments) const override {
    std::int64_t segment = 0;
    for (const text::TokenId id : source) {
      segments.push_back(segment);
      if (id == tokenizer().framing().after.front()) segment = 1 - segment;
    }
  }

  // A sentence a line.
  [[nodiscard]] std::string decode(const text::TokenIds& ids) const override {
    std::vector<std::string> sentences;
    for (auto begin = ids.begin(); begin != ids.end();) {
      const auto end = std::find(begin, ids.end(), between_sentences_);
      if (end != begin) {
        std::string spaced = tokenizer().decode({begin, end});
        std::ranges::replace_if(spaced, is_ascii_space, ' ');
        const std::vector<std::string_view> words = split(spaced, " ");
        sentences.push_back(drops_spacing(tokenizer())
                                ? text::readable_sentence({words.begin(), words.end()})
                                : std::string(trim(spaced)));
      }
      begin = end == ids.end() ? end : end + 1;
    }
    return join(sentences, "\n");
  }

  [[nodiscard]] std::string fingerprint() const override {
    return "bertsumabs " + tokenizer().fingerprint();
  }

 private:
  // `frame` appends a sentence's words with their markers. Both forms need room for two more ids.
  [[nodiscard]] Encoded encode(const text::Sentences& sentences, std::size_t max_length,
                               const std::string& lead, const Frame& frame) const {
    Encoded encoded;
    for (const std::string& sentence : sentences) {
      text::TokenIds words;
      encoded.truncated = !tokenizer().append_plain(
          lead + sentence, max_length - std::min(max_length, encoded.ids.size() + 2), words);
      if (!words.empty()) frame(words, encoded.ids);
      if (encoded.truncated) break;
    }
    return encoded;
  }

  text::TokenId between_sentences_;
};

}  // namespace

std::unique_ptr<seq2seq::Codec> make_codec(
    const std::shared_ptr<const text::Tokenizer>& tokenizer) {
  return std::make_unique<Codec>(tokenizer);
}

}  // namespace nlptrain::tasks::summarization
