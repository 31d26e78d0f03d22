#include "turn_finder.h"

#include <algorithm>

#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::text {
namespace {

constexpr char kBlank = '_';

std::string blanked_text(std::string text, const std::vector<std::string>& markers) {
  for (const std::string& marker : markers)
    text = replace_all(text, marker, std::string(marker.size(), kBlank));
  return text;
}

Json blanked_json(const Json& value, const std::vector<std::string>& markers) {
  if (value.is_string()) return blanked_text(value, markers);
  Json copy = value.is_structured() ? Json(value.type()) : value;
  if (value.is_array()) {
    for (const Json& item : value) copy.push_back(blanked_json(item, markers));
  } else if (value.is_object()) {
    for (const auto& [key, item] : value.items())
      copy.get_ref<Json::object_t&>().emplace_back(blanked_text(key, markers),
                                                   blanked_json(item, markers));
  }
  return copy;
}

}  // namespace

std::string word_absent_from(std::string_view text) {
  return "z" + Hasher().add(text).hex() + "z";
}

Conversation turns_before(Conversation conversation, std::size_t turn) {
  conversation.messages.get_ref<Json::array_t&>().resize(turn);
  return conversation;
}

TurnFinder::TurnFinder(Conversation conversation, jinja::Rendering whole, Render render,
                       std::vector<std::string> ends)
    : conversation_(std::move(conversation)),
      whole_(std::move(whole)),
      render_(std::move(render)),
      ends_(std::move(ends)),
      mark_(word_absent_from(whole_.text)) {
  for (Json* part : {&conversation_.messages, &conversation_.tools}) {
    Json blanked = blanked_json(*part, ends_);
    quotes_markers_ = quotes_markers_ || blanked != *part;
    *part = std::move(blanked);
  }
  if (!quotes_markers_) return;
  const std::string real = std::exchange(whole_, render_(conversation_, false)).text;
  is_aligned_ = std::ranges::equal(
      whole_.text, real, [](char ours, char theirs) { return ours == theirs || ours == kBlank; });
}

std::optional<Turn> TurnFinder::find(std::size_t turn) const {
  if (!is_aligned_) return std::nullopt;
  std::optional<std::size_t> begin = find_begin(turn);
  if (!begin) begin = find_marked_begin(turn);
  return begin ? end_turn(turn, *begin) : std::nullopt;
}

// In the middle, since templates trim a message and look at how it starts and ends.
Conversation TurnFinder::with_mark_in(std::size_t turn) const {
  Conversation marked = conversation_;
  Json& content = marked.messages[turn]["content"];
  std::string text = content.is_string() ? content.get<std::string>() : "";
  const std::string_view words = trim(text);
  const std::size_t start = words.empty() ? 0 : words.data() - text.data();
  content = text.insert(start + utf8_prefix(words, words.size() / 2).size(), mark_);
  return marked;
}

// The place in the whole text that answers to the mark's, if either side of it is unchanged.
std::optional<std::size_t> TurnFinder::place_of_mark(std::string_view marked) const {
  const std::vector<std::string_view> sides = split(marked, mark_);
  if (sides.size() != 2) return std::nullopt;
  if (whole_.text.starts_with(sides[0])) return sides[0].size();
  if (whole_.text.ends_with(sides[1])) return whole_.text.size() - sides[1].size();
  return std::nullopt;
}

std::optional<std::size_t> TurnFinder::find_begin(std::size_t turn) const {
  if (turn == 0) {
    // Nothing asks for a greeting, so it begins with its first word.
    Conversation marked = conversation_;
    Json& content = marked.messages[0]["content"];
    content = mark_ + content.get<std::string>();
    const std::string text = render_(marked, false).text;
    const std::size_t begin = text.find(mark_);
    const bool is_there =
        begin != std::string::npos && whole_.text.starts_with(text.substr(0, begin));
    return is_there ? std::optional(begin) : std::nullopt;
  }
  const std::string prompt = render_(turns_before(conversation_, turn), true).text;
  if (whole_.text.starts_with(prompt)) return prompt.size();

  // Later turns change earlier text: Qwen 3 drops old reasoning, and Mistral moves the system
  // prompt. What lies between the last message and the reply must still be the same.
  const Conversation marked = with_mark_in(turn - 1);
  const std::optional<std::size_t> place = place_of_mark(render_(marked, false).text);
  const std::string marked_prompt = render_(turns_before(marked, turn), true).text;
  const std::vector<std::string_view> sides = split(marked_prompt, mark_);
  if (!place || sides.size() != 2 ||
      !std::string_view(whole_.text).substr(*place).starts_with(sides[1]))
    return std::nullopt;
  return *place + sides[1].size();
}

// By the template's own `generation` blocks, if it has one for each reply.
std::optional<std::size_t> TurnFinder::find_marked_begin(std::size_t turn) const {
  std::size_t replies = 0;
  std::size_t earlier = 0;
  for (std::size_t i = 0; i < conversation_.messages.size(); ++i) {
    if (i == turn) earlier = replies;
    if (conversation_.is_reply(i)) ++replies;
  }
  if (whole_.generated.size() != replies) return std::nullopt;
  return whole_.generated[earlier].begin;
}

std::optional<Turn> TurnFinder::end_turn(std::size_t turn, std::size_t begin) const {
  Turn found{.begin = begin, .words_end = std::string::npos};
  for (const std::string& end : ends_) {
    const std::size_t at = whole_.text.find(end, begin);
    if (at < found.words_end) found = {begin, at, at + end.size()};
  }
  if (found.words_end == std::string::npos) return std::nullopt;
  if (turn + 1 == conversation_.messages.size()) return found;

  // If the template gave this turn no end, the one found lies beyond the next message.
  const std::string marked = render_(with_mark_in(turn + 1), false).text;
  const std::size_t unchanged = std::ranges::mismatch(marked, whole_.text).in1 - marked.begin();
  return found.end <= place_of_mark(marked).value_or(unchanged) ? std::optional(found)
                                                                : std::nullopt;
}

}  // namespace nlptrain::text
