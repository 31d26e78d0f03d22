#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/text/conversation.h"
#include "nlptrain/text/jinja.h"

namespace nlptrain::text {

/// Where a reply lies in the rendered conversation, in bytes.
struct Turn {
  std::size_t begin = 0;
  std::size_t words_end = 0;
  std::size_t end = 0;  ///< After its end-of-turn token.
};

/// Finds the assistant's turns by rendering variants of the conversation. It never searches for a
/// header or for the reply's words, since a message may quote either.
///
/// A turn begins where the generation prompt for it ends, and ends with the first end-of-turn
/// token that the template itself wrote.
class TurnFinder {
 public:
  using Render = std::function<jinja::Rendering(const Conversation&, bool asks_reply)>;

  /// `whole` is the rendered conversation, and `ends` spell the tokens that end a turn.
  TurnFinder(Conversation conversation, jinja::Rendering whole, Render render,
             std::vector<std::string> ends);

  [[nodiscard]] bool quotes_markers() const { return quotes_markers_; }

  /// Nothing if it is not certain.
  [[nodiscard]] std::optional<Turn> find(std::size_t turn) const;

 private:
  [[nodiscard]] std::optional<std::size_t> find_begin(std::size_t turn) const;
  [[nodiscard]] std::optional<std::size_t> find_marked_begin(std::size_t turn) const;
  [[nodiscard]] std::optional<Turn> end_turn(std::size_t turn, std::size_t begin) const;
  [[nodiscard]] Conversation with_mark_in(std::size_t turn) const;
  [[nodiscard]] std::optional<std::size_t> place_of_mark(std::string_view marked) const;

  Conversation conversation_;  // With the markers that it quotes blanked out.
  jinja::Rendering whole_;     // Of that.
  Render render_;
  std::vector<std::string> ends_;
  std::string mark_;
  bool quotes_markers_ = false;
  bool is_aligned_ = true;  // Blanking moved nothing.
};

/// A word that the text lacks.
std::string word_absent_from(std::string_view text);

/// The conversation before the turn.
Conversation turns_before(Conversation conversation, std::size_t turn);

}  // namespace nlptrain::text
