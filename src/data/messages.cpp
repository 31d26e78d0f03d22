#include "messages.h"

#include <array>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::data {
namespace {

constexpr auto kSpeakers =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"system", "system"},
                                                                  {"developer", "developer"},
                                                                  {"user", "user"},
                                                                  {"human", "user"},
                                                                  {"assistant", "assistant"},
                                                                  {"gpt", "assistant"},
                                                                  {"chatgpt", "assistant"},
                                                                  {"bot", "assistant"},
                                                                  {"model", "assistant"},
                                                                  {"function_call", "assistant"},
                                                                  {"tool", "tool"},
                                                                  {"observation", "tool"},
                                                                  {"function", "tool"},
                                                                  {"function_response", "tool"},
                                                                  {"ipython", "ipython"}});

std::string shown_briefly(const Json& value) {
  return std::string(utf8_prefix(to_line(value), 60));
}

std::string role_of_speaker(const std::string& speaker) {
  for (const auto& [name, role] : kSpeakers) {
    if (name == speaker) return std::string(role);
  }
  throw InputError("the role {} is not known; expected system, user, assistant or tool",
                   shown_briefly(speaker));
}

Json wrapped_function(const Json& function) {
  return {{"type", "function"}, {"function", function}};
}

Json tool_calls_in(const Json& cell) {
  Json calls = parsed_cell(cell, "the tool call");
  if (!calls.is_array() && !calls.is_null()) calls = Json::array({calls});
  for (Json& call : calls) {
    if (!call.contains("function")) {
      const Json id = value_at_key(call, "id");
      call = wrapped_function(call);
      if (!id.is_null()) call["id"] = id;
    }
    if (!value_at_key(call, "function.name").is_string())
      throw InputError("a tool call has no name: {}", shown_briefly(call["function"]));
  }
  return calls;
}

// Takes the field out of the message, under whichever name it has.
Json take_field(Json& message, const char* name, const char* sharegpt_name) {
  if (message.contains(name) && message.contains(sharegpt_name))
    throw InputError(R"(it has both "{}" and "{}")", name, sharegpt_name);
  const char* own = message.contains(name) ? name : sharegpt_name;
  Json field = value_at_key(message, own);
  message.erase(own);
  return field;
}

bool is_weighted(const Json& message) {
  const Json weight = message.value("weight", Json(1));
  if (weight != 0 && weight != 1)
    throw InputError("its weight is {}; expected 0 or 1", shown_briefly(weight));
  return weight == 1;
}

void append_message(const Json& given, text::Conversation& conversation) {
  if (!given.is_object())
    throw InputError("expected a role and a content, got {}", shown_briefly(given));
  // Parquet gives every message the fields of all, and templates ask whether a field is there.
  Json fields = Json::object();
  for (const auto& [name, value] : given.items()) {
    if (!value.is_null()) fields[name] = value;
  }
  const Json speaker = take_field(fields, "role", "from");
  if (!speaker.is_string()) throw InputError(R"(it has no "role" or "from")");
  const std::string name = ascii_lowercase(trim(speaker.get_ref<const std::string&>()));
  const std::string role = role_of_speaker(name);
  Json content = take_field(fields, "content", "value");
  const Json calls =
      tool_calls_in(name == "function_call" ? std::exchange(content, {})
                                            : take_field(fields, "tool_calls", "function_call"));
  if (content.is_null() && calls.empty()) throw InputError(R"(it has no "content" or "value")");
  const bool is_result = (role == "tool" || role == "ipython") && content.is_structured();

  Json message = {{"role", role}, {"content", is_result ? content : Json(words_in(content))}};
  message.update(fields);
  message.erase("tool_calls");
  if (!calls.empty()) message["tool_calls"] = calls;
  if (!is_weighted(message)) conversation.untrained.insert(conversation.messages.size());
  conversation.messages.push_back(std::move(message));
}

}  // namespace

Json parsed_cell(const Json& cell, const std::string& name) {
  if (!cell.is_string()) return cell;
  const std::string_view text = trim(cell.get_ref<const std::string&>());
  return text.empty() ? Json() : parse_json(text, name);
}

std::string words_in(const Json& cell) {
  if (cell.is_string()) return cell;
  if (cell.is_primitive()) return cell.is_null() ? "" : to_line(cell);
  if (!cell.is_array()) throw InputError("expected text, got {}", shown_briefly(cell));
  std::string words;
  for (const Json& part : cell) {
    const Json text = value_at_key(part, "text");
    if (!text.is_string()) throw InputError("only text is supported, got {}", shown_briefly(part));
    words += text.get_ref<const std::string&>();
  }
  return words;
}

void append_turn(const std::string& role, const Json& cell, text::Conversation& conversation) {
  conversation.messages.push_back({{"role", role}, {"content", words_in(cell)}});
}

void append_messages(const Json& cell, text::Conversation& conversation) {
  const Json messages = parsed_cell(cell, "the messages");
  if (!messages.is_array() && !messages.is_null())
    throw InputError("expected a list of messages, got {}", shown_briefly(messages));
  for (std::size_t i = 0; i < messages.size(); ++i)
    blaming(fmt::format("message {}", i + 1), [&] { append_message(messages[i], conversation); });
}

Json tools_in(const Json& cell) {
  Json tools = parsed_cell(cell, "the tools");
  if (tools.empty()) return nullptr;
  if (!tools.is_array()) throw InputError("expected a list of tools, got {}", shown_briefly(tools));
  for (Json& tool : tools) {
    if (!tool.is_object())
      throw InputError("expected a tool's schema, got {}", shown_briefly(tool));
    // ShareGPT lists bare functions, and templates expect OpenAI's wrapping.
    if (!tool.contains("type") && !tool.contains("function")) tool = wrapped_function(tool);
  }
  return tools;
}

}  // namespace nlptrain::data
