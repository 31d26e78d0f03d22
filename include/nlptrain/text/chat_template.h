#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/text/chat_format.h"
#include "nlptrain/text/conversation.h"
#include "nlptrain/text/jinja.h"

namespace nlptrain::text {

enum class TrainOn : std::uint8_t { kAssistant, kLast, kAll };

struct EncodedChat {
  TokenIds ids;
  std::vector<bool> trained;  ///< For each of the ids.
  bool is_truncated = false;

  /// The last trained reply that begins within the ids, without its end-of-turn token, and the text
  /// that asks for it. The prompt is empty if there is no such reply.
  std::string prompt;
  std::string reply;

  bool quotes_markers = false;  ///< A message spells out an end-of-turn token.
  bool loses_system = false;    ///< The template does not show its system turn.
  bool loses_tools = false;     ///< Or its list of tools.
};

/// Turns conversations into the ids that `apply_chat_template` gives. Thread-safe.
class ChatTemplate {
 public:
  /// An InputError if the template cannot write a plain exchange, or ends no reply with a token at
  /// which a model could stop. `today` is the date that it is told.
  ChatTemplate(ChatFormat format, std::shared_ptr<const Tokenizer> tokenizer,
               std::chrono::sys_days today);

  /// Up to `limit` tokens. An InputError if it is not certain which are the assistant's.
  [[nodiscard]] EncodedChat encode(
      Conversation conversation, TrainOn train_on,
      std::size_t limit = std::numeric_limits<std::size_t>::max()) const;

  /// The text after which the assistant's next turn begins.
  [[nodiscard]] std::string prompt(Conversation conversation) const;
  /// Without the tokenizer's framing, which is the template's business.
  [[nodiscard]] TokenIds ids_of(std::string_view rendered) const;

  /// The tokens that end a turn, the usual one first.
  [[nodiscard]] const TokenIds& ends() const { return ends_; }
  [[nodiscard]] const ChatFormat& format() const { return format_; }
  [[nodiscard]] const Tokenizer& tokenizer() const { return *tokenizer_; }
  /// Of all that decides the ids and which are trained.
  [[nodiscard]] std::string fingerprint() const;

 private:
  [[nodiscard]] jinja::Rendering render(const Conversation& conversation, bool asks_reply) const;
  [[nodiscard]] TokenIds markers_in(std::string_view text) const;
  void probe_reply();
  void probe_tool_call();
  void parse_arguments(Conversation& conversation) const;
  void note_losses(const Conversation& conversation, const std::string& text,
                   EncodedChat& encoded) const;

  ChatFormat format_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  std::chrono::sys_days today_;
  jinja::Template plain_;
  std::optional<jinja::Template> with_tools_;
  TokenIds ends_;
  bool takes_text_arguments_ = false;
};

}  // namespace nlptrain::text
