#include "nlptrain/tasks/summarization/codec.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/text/readable.h"

namespace nlptrain::tasks::summarization {

using decode::TokenKind;

Codec::Codec(text::WordPiece tokenizer) : tokenizer_(std::move(tokenizer)) {
  const text::WordPieceDefinition& definition = tokenizer_.definition();
  for (text::TokenId id = 0; id < tokenizer_.size(); ++id) {
    const bool unused =
        definition.tokens[id].empty() || definition.tokens[id].starts_with("[unused");
    const TokenKind in_word =
        tokenizer_.continues_word(id) ? TokenKind::kContinuation : TokenKind::kWordStart;
    rules_.kinds.push_back(unused ? TokenKind::kNever : in_word);
  }
  for (const text::AddedToken& token : definition.added) {
    if (const auto id = tokenizer_.find(token.content); id && token.special)
      rules_.kinds[*id] = TokenKind::kNever;
  }

  const int first = tokenizer_.find("[unused0]") ? 0 : 1;
  const auto marker = [&](int number) {
    const auto id = tokenizer_.find(fmt::format("[unused{}]", first + number));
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
    encoded.truncated = !tokenizer_.append_plain(
        sentence, max_length - std::min(max_length, encoded.ids.size() + 2), words);
    if (!words.empty()) frame(words, encoded.ids);
    if (encoded.truncated) break;
  }
  return encoded;
}

Encoded Codec::encode_source(const text::Sentences& sentences, std::size_t max_length) const {
  const Frame frame = [&](const text::TokenIds& words, text::TokenIds& ids) {
    ids.push_back(tokenizer_.first_id());
    ids.insert(ids.end(), words.begin(), words.end());
    ids.push_back(tokenizer_.separator_id());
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
    if (id == tokenizer_.separator_id()) segment = 1 - segment;
  }
}

std::string Codec::decode(const text::TokenIds& ids) const {
  std::vector<std::string> sentences;
  for (auto begin = ids.begin(); begin != ids.end();) {
    const auto end = std::find(begin, ids.end(), between_sentences_);
    if (end != begin)
      sentences.push_back(text::readable_sentence(tokenizer_.words_of({begin, end})));
    begin = end == ids.end() ? end : end + 1;
  }
  return join(sentences, "\n");
}

}  // namespace nlptrain::tasks::summarization
