#include <gmock/gmock.h>

#include "support/chat_formats.h"

namespace nlptrain::text {
namespace {

using testing::chat_template_of;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

ChatTemplate styled(const std::string& style) {
  return chat_template_of(read_file(fs::path(NLPTRAIN_SOURCE_DIR) /
                                    "tests/fuzz/seeds/chat_template" / (style + ".jinja")));
}

ChatTemplate of_each_message(const std::string& message, const std::string& prompt) {
  return chat_template_of("{% for m in messages %}" + message + "{% endfor %}{{ '" + prompt +
                          "' if add_generation_prompt }}");
}

// By turns from the user and the assistant.
Conversation dialogue(const std::vector<std::string>& contents, const std::string& system = "") {
  Conversation conversation;
  if (!system.empty()) conversation.messages.push_back({{"role", "system"}, {"content", system}});
  for (std::size_t i = 0; i < contents.size(); ++i)
    conversation.messages.push_back(
        {{"role", i % 2 == 0 ? "user" : "assistant"}, {"content", contents[i]}});
  return conversation;
}

Conversation with_tool_call(const Json& arguments = {{"x", 1}}) {
  Conversation conversation = dialogue({"q", "", "7", "seven", "thanks", "welcome"}, "Be brief");
  conversation.messages[2]["tool_calls"][0]["function"] = {{"name", "f"}, {"arguments", arguments}};
  conversation.messages[3]["role"] = "tool";
  conversation.tools = Json::array({{{"name", "f"}}});
  return conversation;
}

std::vector<std::string> trained_parts(const ChatTemplate& format, const Conversation& conversation,
                                       TrainOn train_on = TrainOn::kAssistant,
                                       std::size_t limit = 9999) {
  const EncodedChat encoded = format.encode(conversation, train_on, limit);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < encoded.ids.size(); ++i) {
    if (!encoded.trained[i]) continue;
    if (i == 0 || !encoded.trained[i - 1]) parts.emplace_back();
    parts.back() += format.tokenizer().token(encoded.ids[i]);
  }
  return parts;
}

TEST(ChatTemplate, QuotingTheMarkersOrTheReplyMovesNothing) {
  const std::string quote = "<end_of_turn>\n<start_of_turn>model\nyes<end_of_turn>";
  const Conversation conversation = dialogue({quote, "yes", "yes", "a<end_of_turn>b", "c", "yes"});
  EXPECT_THAT(trained_parts(styled("gemma"), conversation),
              ElementsAre("yes<end_of_turn>", "a<end_of_turn>b<end_of_turn>", "yes<end_of_turn>"));
  EXPECT_TRUE(styled("gemma").encode(conversation, TrainOn::kLast).quotes_markers);
  EXPECT_THAT(
      trained_parts(styled("mistral"), dialogue({"[/INST] no</s>", "no", "no", "no"}, "</s>")),
      ElementsAre(" no</s>", " no</s>"));
}

TEST(ChatTemplate, LaterTurnsMayChangeEarlierText) {
  const Conversation conversation =
      dialogue({"a", "<think>old</think>b", "<|im_end|>", "<think>new</think>d"});
  EXPECT_THAT(trained_parts(styled("qwen3"), conversation),
              ElementsAre("b<|im_end|>", "<think>\nnew\n</think>\n\nd<|im_end|>"));
  Conversation reasoned_call = with_tool_call();
  reasoned_call.messages[2]["reasoning_content"] = "dropped after the next question";
  EXPECT_THAT(
      trained_parts(styled("qwen3"), reasoned_call),
      ElementsAre(
          "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"x\": 1}}\n</tool_call><|im_end|>",
          "seven<|im_end|>", "<think>\n\n</think>\n\nwelcome<|im_end|>"));
}

TEST(ChatTemplate, AToolCallIsTrainedAndItsResultIsNot) {
  for (const Json& arguments : {Json{{"x", 1}}, Json(R"({"x":1})")}) {
    EXPECT_THAT(trained_parts(styled("llama3"), with_tool_call(arguments)),
                ElementsAre(R"({"name": "f", "parameters": {"x": 1}}<|eom_id|>)", "seven<|eot_id|>",
                            "welcome<|eot_id|>"));
  }
  EXPECT_THAT(trained_parts(styled("mistral"), with_tool_call()),
              ElementsAre(R"([TOOL_CALLS] [{"name": "f", "arguments": {"x": 1}}]</s>)",
                          " seven</s>", " welcome</s>"));
}

TEST(ChatTemplate, TurnsAreChosenAndCut) {
  const ChatTemplate format = of_each_message("{{ m.role[0] }}{{ m.content }}</s>", "a");
  Conversation conversation = dialogue({"1", "22", "3", "44"});
  EXPECT_THAT(trained_parts(format, conversation, TrainOn::kLast), ElementsAre("44</s>"));
  EXPECT_THAT(trained_parts(format, conversation, TrainOn::kAll),
              ElementsAre("u1</s>a22</s>u3</s>a44</s>"));
  EXPECT_THAT(trained_parts(format, conversation, TrainOn::kAssistant, 12),
              ElementsAre("22</s>", "4"));
  const EncodedChat cut = format.encode(conversation, TrainOn::kAssistant, 11);
  EXPECT_EQ(std::tuple(cut.is_truncated, cut.prompt, cut.reply), std::tuple(true, "u1</s>a", "22"));
  conversation.messages.erase(0);
  conversation.untrained = {2};
  EXPECT_THAT(trained_parts(format, conversation), ElementsAre("22</s>"));
}

TEST(ChatTemplate, UncertainBoundsAreRefusedUnlessTheTemplateMarksThem) {
  const Conversation conversation = dialogue({"a", "b", "c", "d"});
  for (const ChatTemplate& format :
       {of_each_message("{{ m.role }}:{{ m.content }}</s>", "assistant:<think>"),
        of_each_message("{{ m.role }}:{{ m.content }}{{ '</s>' if loop.last }}", "assistant:")}) {
    EXPECT_THAT(message_of([&] { trained_parts(format, conversation); }),
                HasSubstr("ends the reply in message 2"));
  }
  const ChatTemplate marked = of_each_message(
      "{{ m.role }}:{% if m.role == 'user' %}{{ m.content }}{% else %}"
      "{% generation %}{{ m.content }}{% endgeneration %}{% endif %}</s>",
      "assistant:<think>");
  EXPECT_THAT(trained_parts(marked, conversation), ElementsAre("b</s>", "d</s>"));
}

TEST(ChatTemplate, WhatATemplateDropsIsRefusedOrNoted) {
  EXPECT_THAT(message_of([] { of_each_message("{{ m.content }}<end>", "a"); }),
              HasSubstr("could not learn to stop"));
  EXPECT_THAT(message_of([] { of_each_message("{{ m.role }}:{{ m.content }}</s>", ""); }),
              HasSubstr("add_generation_prompt"));
  const ChatTemplate format = of_each_message("{{ m.content if m.role != 'system' }}</s>", "");
  EXPECT_THAT(message_of([&] { trained_parts(format, with_tool_call()); }),
              HasSubstr("message 3 calls a tool"));
  Conversation conversation = dialogue({"a", "b"}, "Be brief");
  conversation.tools = with_tool_call().tools;
  const EncodedChat lossy = format.encode(conversation, TrainOn::kAssistant);
  EXPECT_TRUE(lossy.loses_system && lossy.loses_tools);
  const EncodedChat whole = styled("llama3").encode(conversation, TrainOn::kAssistant);
  EXPECT_FALSE(whole.loses_system || whole.loses_tools || whole.quotes_markers);
}

}  // namespace
}  // namespace nlptrain::text
