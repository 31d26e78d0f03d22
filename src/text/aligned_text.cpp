#include "aligned_text.h"

namespace nlptrain::text {

OriginalText::OriginalText(std::string_view text, bool with_origins) : text_(text) {
  if (valid_prefix(text) < text.size()) mended_ = valid_utf8(text);
  if (!with_origins) return;
  const std::string_view valid = view().text;
  origins_.reserve(valid.size());
  for (std::size_t at = 0; at < text.size();) {
    const Span character{at, at + sequence_length(text.substr(at))};
    origins_.resize(end_of_character(valid, origins_.size()), character);
    at = character.end;
  }
}

void Rewriter::start(const AlignedText& source) {
  source_ = source;
  cursor_ = 0;
  ends_inserted_ = false;
  text_.clear();
  text_.reserve(source.text.size());
  origins_.clear();
}

Span Rewriter::origin_at_cursor() const {
  return source_.origins[std::min(cursor_, source_.text.size() - 1)];
}

void Rewriter::align_in_turn(std::string_view characters) {
  for (const char byte : characters) {
    if (is_continuation_byte(byte)) {
      origins_.push_back(origins_.back());
      continue;
    }
    origins_.push_back(origin_at_cursor());
    drop(1);
  }
}

void Rewriter::insert(std::string_view characters) {
  text_ += characters;
  if (source_.origins == nullptr || characters.empty()) return;
  const std::size_t start = source_.origins->begin;
  origins_.resize(text_.size(), cursor_ == 0 ? Span{start, start} : source_.origins[cursor_ - 1]);
  ends_inserted_ = true;
}

void Rewriter::prepend(std::string_view characters) {
  text_ += characters;
  if (source_.origins != nullptr) origins_.resize(text_.size(), origin_at_cursor());
}

void Rewriter::drop(std::size_t count) {
  if (source_.origins == nullptr) return;
  for (; count > 0 && cursor_ < source_.text.size(); --count)
    cursor_ = end_of_character(source_.text, cursor_);
  ends_inserted_ = false;
}

void Rewriter::replace(std::size_t count, std::string_view characters) {
  if (source_.origins == nullptr) {
    text_ += characters;
    return;
  }
  for (; count > 0 && !characters.empty(); --count)
    put(take_prefix(characters, end_of_character(characters, 0)));
  drop(count);
  insert(characters);
}

void Rewriter::absorb(std::size_t count) {
  if (source_.origins == nullptr || text_.empty()) return;
  if (ends_inserted_) {
    origins_.resize(utf8_prefix(text_, text_.size() - 1).size());
    origins_.resize(text_.size(), origin_at_cursor());
  }
  drop(count);
}

}  // namespace nlptrain::text
