#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "characters.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// A view of valid UTF-8 on its way through the pipeline.
struct AlignedText {
  std::string_view text;
  /// For each byte, the original character that it came from. Null if offsets are not wanted.
  const Span* origins = nullptr;

  [[nodiscard]] AlignedText slice(Span part) const {
    return {text.substr(part.begin, part.end - part.begin),
            origins == nullptr ? nullptr : origins + part.begin};
  }
  /// Neither the part nor the text may be empty.
  [[nodiscard]] Span origin_of(Span part) const {
    const std::size_t last = text.size() - 1;
    return {origins[std::min(part.begin, last)].begin, origins[std::min(part.end - 1, last)].end};
  }
};

/// The text that enters the pipeline, mended if it is not UTF-8.
class OriginalText {
 public:
  OriginalText(std::string_view text, bool with_origins);

  [[nodiscard]] AlignedText view() const {
    return {mended_.empty() ? text_ : mended_, origins_.empty() ? nullptr : origins_.data()};
  }

 private:
  std::string_view text_;
  std::string mended_;
  std::vector<Span> origins_;
};

/// Writes a new text while a cursor moves over the characters of an old one, and gives each new
/// character the origin that `tokenizers` gives it.
class Rewriter {
 public:
  void start(const AlignedText& source);
  /// Valid until the next `start`.
  [[nodiscard]] AlignedText result() const {
    return {text_, source_.origins == nullptr ? nullptr : origins_.data()};
  }

  /// Whether the source begins where the original does. It must have origins.
  [[nodiscard]] bool starts_original() const { return source_.origins->begin == 0; }

  /// Each character takes the place of the next old one.
  void put(std::string_view characters) {
    text_ += characters;
    if (source_.origins != nullptr) align_in_turn(characters);
  }
  /// The characters share the origin of the old one before the cursor.
  void insert(std::string_view characters);
  /// The characters share the origin of the old one at the cursor.
  void prepend(std::string_view characters);
  /// Passes over `count` old characters.
  void drop(std::size_t count);
  /// The characters take the places of `count` old ones. Any more are inserted.
  void replace(std::size_t count, std::string_view characters);
  /// Like `drop`, with two oddities of SentencePiece's character map in `tokenizers`: a character
  /// just inserted takes the first old one's place, and at the start the cursor does not move.
  void absorb(std::size_t count);

  /// Writes `spelling(byte)`, with the byte's origin, for each byte of the source.
  template <class Spelling>
  void spell_bytes(const Spelling& spelling) {
    for (std::size_t at = 0; at < source_.text.size(); ++at) {
      for (const char byte : spelling(source_.text[at])) text_ += byte;
      if (source_.origins != nullptr) origins_.resize(text_.size(), source_.origins[at]);
    }
  }

 private:
  void align_in_turn(std::string_view characters);
  [[nodiscard]] Span origin_at_cursor() const;

  AlignedText source_;
  std::size_t cursor_ = 0;  // In bytes. It moves only if there are origins.
  bool ends_inserted_ = false;
  std::string text_;
  std::vector<Span> origins_;
};

}  // namespace nlptrain::text
