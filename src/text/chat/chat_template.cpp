#include "nlptrain/text/chat_template.h"

#include <algorithm>
#include <span>

#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"
#include "turn_finder.h"

namespace nlptrain::text {
namespace {

constexpr const char* kProbeWord = "zprobez";

jinja::Template compile_template(const std::string& source, const std::string& origin) {
  return blaming("the chat template in " + origin, [&] { return jinja::Template(source); });
}

Conversation probe_exchange() {
  return {Json::array({{{"role", "user"}, {"content", "Hello"}},
                       {{"role", "assistant"}, {"content", kProbeWord}}})};
}

std::vector<std::size_t> trained_turns(const Conversation& conversation, TrainOn train_on) {
  std::vector<std::size_t> turns;
  for (std::size_t turn = 0; turn < conversation.messages.size(); ++turn) {
    if (conversation.is_reply(turn) && !conversation.untrained.contains(turn))
      turns.push_back(turn);
  }
  if (train_on == TrainOn::kLast && !turns.empty()) return {turns.back()};
  return turns;
}

// A token that joins the header's last space to the first word is the model's to write.
void mark_trained(const Turn& turn, std::span<const Span> offsets, std::vector<bool>& trained) {
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i].end > turn.begin && offsets[i].begin < turn.end) trained[i] = true;
  }
}

void add_end(TokenId id, TokenIds& ends) {
  if (std::ranges::count(ends, id) == 0) ends.push_back(id);
}

}  // namespace

ChatTemplate::ChatTemplate(ChatFormat format, std::shared_ptr<const Tokenizer> tokenizer,
                           std::chrono::sys_days today)
    : format_(std::move(format)),
      tokenizer_(std::move(tokenizer)),
      today_(today),
      plain_(compile_template(format_.source, format_.origin)) {
  if (!format_.tool_source.empty())
    with_tools_ = compile_template(format_.tool_source, format_.origin);
  probe_reply();
  for (const TokenId id : format_.ends) add_end(id, ends_);
  probe_tool_call();
}

jinja::Rendering ChatTemplate::render(const Conversation& conversation, bool asks_reply) const {
  Json variables = format_.special_tokens;
  variables["tools"] = conversation.tools;
  variables["documents"] = nullptr;
  variables["add_generation_prompt"] = asks_reply;
  variables["messages"] = conversation.messages;
  const jinja::Template& chosen =
      with_tools_ && !conversation.tools.is_null() ? *with_tools_ : plain_;
  return blaming("the chat template in " + format_.origin,
                 [&] { return chosen.render(variables, today_); });
}

TokenIds ChatTemplate::ids_of(std::string_view rendered) const {
  TokenIds ids;
  tokenizer_->append(rendered, std::numeric_limits<std::size_t>::max(), ids);
  return ids;
}

TokenIds ChatTemplate::markers_in(std::string_view text) const {
  TokenIds ids = ids_of(text);
  std::erase_if(ids, [&](TokenId id) {
    return !tokenizer_->is_special(id) || text.find(tokenizer_->token(id)) == std::string::npos;
  });
  return ids;
}

void ChatTemplate::probe_reply() {
  const std::string text = render(probe_exchange(), false).text;
  const std::vector<std::string_view> sides = split(text, kProbeWord);
  const std::string name = "the chat template in " + format_.origin;
  if (sides.size() != 2) throw InputError("{} does not write the assistant's reply once", name);
  const TokenIds markers = markers_in(sides[1]);
  if (markers.empty()) {
    throw InputError(
        "{} follows a reply with {}, in which this tokenizer finds no special token, so the model "
        "could not learn to stop; set data.chat_template to one that ends a reply with eos_token",
        name, to_line(utf8_prefix(sides[1], 60)));
  }
  ends_ = {markers.front()};

  const Conversation question = turns_before(probe_exchange(), 1);
  const std::string prompt = render(question, true).text;
  if (prompt == render(question, false).text && sides[0].starts_with(prompt) &&
      !trim(sides[0].substr(prompt.size())).empty()) {
    throw InputError("{} starts a reply with {}, and must write that for add_generation_prompt too",
                     name, to_line(utf8_prefix(sides[0].substr(prompt.size()), 60)));
  }
}

// A call may have an end of its own, as Llama 3's <|eom_id|> is.
void ChatTemplate::probe_tool_call() {
  const Json function = {{"name", kProbeWord}, {"arguments", {{"key", 1}}}};
  Conversation exchange = probe_exchange();
  exchange.tools = Json::parse(R"([{"type": "function", "function": {"name": "f", "description": "",
      "parameters": {"type": "object", "properties": {}, "required": []}}}])");
  Json& reply = exchange.messages[1];
  reply["content"] = "";
  reply["tool_calls"] =
      Json::array({{{"id", "abcdefghi"}, {"type", "function"}, {"function", function}}});
  try {
    const std::string text = render(exchange, false).text;
    const TokenIds markers = markers_in(split(text, kProbeWord).back());
    if (!markers.empty() && std::ranges::find_first_of(markers, ends_) == markers.end())
      ends_.push_back(markers.back());
    constexpr std::string_view kAsText = R"({"key":1})";
    reply["tool_calls"][0]["function"]["arguments"] = kAsText;
    takes_text_arguments_ = render(exchange, false).text.find(kAsText) != std::string::npos;
  } catch (const InputError&) {
    // It need not know tools. A conversation that has them will show the error.
    takes_text_arguments_ = false;
  }
}

// OpenAI's format has them as JSON text, which most templates would quote a second time.
void ChatTemplate::parse_arguments(Conversation& conversation) const {
  for (Json& message : conversation.messages) {
    if (takes_text_arguments_ || !message.contains("tool_calls")) continue;
    for (Json& call : message["tool_calls"]) {
      if (const Json text = value_at_key(call, "function.arguments"); text.is_string())
        call["function"]["arguments"] =
            parse_json(text.get<std::string>(), "a tool call's arguments");
    }
  }
}

void ChatTemplate::note_losses(const Conversation& conversation, const std::string& text,
                               EncodedChat& encoded) const {
  const auto is_lost = [&](const std::string& pointer, const Json& other) {
    Conversation changed = conversation;
    (pointer.empty() ? changed.tools : changed.messages[Json::json_pointer(pointer)]) = other;
    return render(changed, false).text == text;
  };
  if (!conversation.tools.empty()) encoded.loses_tools = is_lost("", nullptr);
  for (std::size_t turn = 0; turn < conversation.messages.size(); ++turn) {
    const Json& message = conversation.messages[turn];
    if (message["role"] == "system" && is_lost(fmt::format("/{}/content", turn), kProbeWord))
      encoded.loses_system = true;
    if (message.contains("tool_calls") &&
        is_lost(fmt::format("/{}/tool_calls/0/function/name", turn), kProbeWord)) {
      throw InputError(
          "message {} calls a tool, which the chat template in {} would leave out; set "
          "data.chat_template to one that writes tool calls",
          turn + 1, format_.origin);
    }
  }
}

EncodedChat ChatTemplate::encode(Conversation conversation, TrainOn train_on,
                                 std::size_t limit) const {
  parse_arguments(conversation);
  const jinja::Rendering whole = render(conversation, false);
  const Encoding framed = tokenizer_->encode_with_offsets(whole.text);
  const std::size_t first = tokenizer_->framing().before.size();
  const std::size_t size = framed.ids.size() - first - tokenizer_->framing().after.size();
  const auto ids = std::span(framed.ids).subspan(first, std::min(size, limit));
  const auto offsets = std::span(framed.offsets).subspan(first, ids.size());
  EncodedChat encoded{.ids = {ids.begin(), ids.end()},
                      .trained = std::vector(ids.size(), train_on == TrainOn::kAll),
                      .is_truncated = size > limit};
  note_losses(conversation, whole.text, encoded);

  std::vector<std::string> ends;
  for (const TokenId id : ends_) ends.push_back(tokenizer_->token(id));
  const TurnFinder finder(conversation, whole, std::bind_front(&ChatTemplate::render, this), ends);
  encoded.quotes_markers = finder.quotes_markers();
  std::size_t last_turn = 0;
  for (const std::size_t turn : trained_turns(conversation, train_on)) {
    const std::optional<Turn> found = finder.find(turn);
    if (!found && train_on == TrainOn::kAll) continue;
    if (!found) {
      throw InputError(
          "it is not certain where the chat template in {} begins and ends the reply in message "
          "{}; "
          "have it end each reply with a special token and mark it with {{% generation %}}, or set "
          "data.train_on to all",
          format_.origin, turn + 1);
    }
    if (offsets.empty() || found->begin >= offsets.back().end) break;
    mark_trained(*found, offsets, encoded.trained);
    last_turn = turn;
    encoded.reply =
        trim(std::string_view(whole.text).substr(found->begin, found->words_end - found->begin));
  }
  if (last_turn > 0) encoded.prompt = render(turns_before(conversation, last_turn), true).text;
  return encoded;
}

std::string ChatTemplate::prompt(Conversation conversation) const {
  parse_arguments(conversation);
  return render(conversation, true).text;
}

std::string ChatTemplate::fingerprint() const {
  return Hasher()
      .add(tokenizer_->fingerprint())
      .add(to_line({format_.source, format_.tool_source, format_.special_tokens, ends_,
                    today_.time_since_epoch().count()}))
      .hex();
}

}  // namespace nlptrain::text
