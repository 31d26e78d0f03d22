#include "nlptrain/text/framed_input.h"

#include <algorithm>

#include "nlptrain/core/error.h"

namespace nlptrain::text {
namespace {

// The shorter text keeps up to half of the room, rounded down. Of equals, the first is the shorter.
void share_room(std::size_t room, bool keeps_end, TokenIds& first, TokenIds& second) {
  TokenIds& shorter = first.size() <= second.size() ? first : second;
  TokenIds& longer = &shorter == &first ? second : first;
  const auto cut = [&](TokenIds& ids, std::size_t length) {
    if (keeps_end) ids.erase(ids.begin(), ids.end() - static_cast<std::ptrdiff_t>(length));
    ids.resize(length);
  };
  cut(shorter, std::min(shorter.size(), room / 2));
  cut(longer, room - shorter.size());
}

}  // namespace

FramedInput frame_texts(const Tokenizer& tokenizer, const std::vector<std::string>& texts,
                        std::size_t max_length) {
  if (texts.empty() || texts.size() > 2)
    throw Error("an input has one text or two, not {}", texts.size());
  const bool is_pair = texts.size() == 2;
  const Framing& framing = tokenizer.framing();
  const std::size_t markers =
      framing.before.size() + (is_pair ? framing.between.size() : 0) + framing.after.size();
  if (max_length <= markers) {
    throw InputError("a length of {} leaves no room for text beside {} special tokens", max_length,
                     markers);
  }
  const std::size_t room = max_length - markers;

  // transformers stops reading a text at the word that reaches `max_length`, and compares the
  // lengths as they then are. That decides which text gets the odd token.
  TokenIds first;
  TokenIds second;
  FramedInput input;
  if (is_pair) {
    const bool keeps_end = tokenizer.truncation().keeps_end;
    const auto read = [&](const std::string& text, TokenIds& ids) {
      if (keeps_end) {
        tokenizer.append_truncated(text, max_length, ids);
      } else {
        tokenizer.append_past(text, max_length - 1, ids);
      }
    };
    read(texts[0], first);
    read(texts[1], second);
    input.truncated = first.size() + second.size() > room;
    if (input.truncated) {
      share_room(room, keeps_end, first, second);
    } else if (first.size() == max_length || second.size() == max_length) {
      // Without markers, one text can fill the room alone, and may have had more.
      TokenIds again;
      input.truncated = !tokenizer.append(texts[first.empty() ? 1 : 0], room, again);
    }
  } else {
    input.truncated = !tokenizer.append_truncated(texts[0], room, first);
  }

  const auto add = [&](const TokenIds& ids) {
    input.ids.insert(input.ids.end(), ids.begin(), ids.end());
  };
  add(framing.before);
  add(first);
  if (is_pair) add(framing.between);
  const std::size_t second_start = input.ids.size();
  add(second);
  add(framing.after);
  input.first_segment =
      static_cast<std::int32_t>(is_pair && framing.has_segments ? second_start : input.ids.size());
  return input;
}

}  // namespace nlptrain::text
