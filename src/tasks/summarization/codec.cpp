#include "nlptrain/tasks/summarization/codec.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/text/readable.h"

namespace nlptrain::tasks::summarization {

using decode::TokenKind;

Codec::Codec(std::shared_ptr<const text::Tokenizer> tokenizer) : tokenizer_(std::move(tokenizer)) {
  if (!tokenizer_->framing().has_segments || tokenizer_->framing().before.empty())
    throw InputError("BertSumAbs needs a tokenizer with [CLS] and [SEP]");
  for (text::TokenId id = 0; id < tokenizer_->size(); ++id) {
    const std::string& token = tokenizer_->token(id);
    const bool is_text =
        !token.empty() && !token.starts_with("[unused") && !tokenizer_->is_special(id);
    const TokenKind in_word =
        tokenizer_->continues_word(id) ? TokenKind::kContinuation : TokenKind::kWordStart;
    rules_.kinds.push_back(is_text ? in_word : TokenKind::kNever);
  }

  const int first = tokenizer_->find("[unused0]") ? 0 : 1;
  const auto marker = [&](int number) {
    const auto id = tokenizer_->find(fmt::format("[unused{}]", first + number));
    if (!id)
      throw InputError(
          "the vocabulary lacks [unused0], [unused1] and [unused2], which mark a summary's start, "
          "end and sentences");
    return *id;
  };
  rules_.start = marker(0);
  rules_.end = marker(1);
  between_sentences_ = marker(2);
  rules_.kinds[rules_.end] = rules_.kinds[between_sentences_] = TokenKind::kBoundary;
}

// `frame` appends a sentence's words with their markers. Both forms need room for two more ids.
Encoded Codec::encode(const text::Sentences& sentences, std::size_t max_length,
                      const Frame& frame) const {
  Encoded encoded;
  for (const std::string& sentence : sentences) {
    text::TokenIds words;
    encoded.truncated = !tokenizer_->append_plain(
        sentence, max_length - std::min(max_length, encoded.ids.size() + 2), words);
    if (!words.empty()) frame(words, encoded.ids);
    if (encoded.truncated) break;
  }
  return encoded;
}

Encoded Codec::encode_source(const text::Sentences& sentences, std::size_t max_length) const {
  const Frame frame = [&](const text::TokenIds& words, text::TokenIds& ids) {
    ids.push_back(tokenizer_->framing().before.front());
    ids.insert(ids.end(), words.begin(), words.end());
    ids.push_back(tokenizer_->framing().after.front());
  };
  Encoded source = encode(sentences, max_length, frame);
  if (source.ids.empty()) frame({}, source.ids);
  return source;
}

Encoded Codec::encode_target(const text::Sentences& sentences, std::size_t max_length) const {
  Encoded target =
      encode(sentences, max_length, [&](const text::TokenIds& words, text::TokenIds& ids) {
        ids.push_back(ids.empty() ? rules_.start : between_sentences_);
        ids.insert(ids.end(), words.begin(), words.end());
      });
  if (!target.ids.empty()) target.ids.push_back(rules_.end);
  return target;
}

void Codec::append_segments(const text::TokenIds& source,
                            std::vector<std::int64_t>& segments) const {
  std::int64_t segment = 0;
  for (const text::TokenId id : source) {
    segments.push_back(segment);
    if (id == tokenizer_->framing().after.front()) segment = 1 - segment;
  }
}

std::string Codec::decode(const text::TokenIds& ids) const {
  std::vector<std::string> sentences;
  for (auto begin = ids.begin(); begin != ids.end();) {
    const auto end = std::find(begin, ids.end(), between_sentences_);
    if (end != begin) {
      const std::string spaced = tokenizer_->decode({begin, end});
      const std::vector<std::string_view> words = split(spaced, " ");
      sentences.push_back(text::readable_sentence({words.begin(), words.end()}));
    }
    begin = end == ids.end() ? end : end + 1;
  }
  return join(sentences, "\n");
}

}  // namespace nlptrain::tasks::summarization
