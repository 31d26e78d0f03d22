#include "nlptrain/data/conversations.h"

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace nlptrain::data {
namespace {

text::Conversation only_conversation(const std::string& name, const std::string& content,
                                     const ConversationLayout& layout = {}) {
  std::vector<text::Conversation> all;
  read_conversations({testing::Scratch().write(name, content)}, layout,
                     [&](const ConversationRow& row) {
                       all.push_back(row.conversation);
                       return true;
                     });
  EXPECT_EQ(all.size(), 1) << content;
  return all.at(0);
}

TEST(Conversations, EveryFormGivesTheSameMessages) {
  const std::string messages =
      R"([{"role": "system", "content": "s"}, {"role": "user", "content": "a\n\nb"}, )"
      R"({"role": "assistant", "content": "7"}])";
  for (const auto& [name, content] : std::vector<std::pair<std::string, std::string>>{
           {"a.jsonl", R"({"prompt": "a", "system": "s", "messages": )" + messages + "}"},
           {"a.jsonl", messages},
           {"a.json", R"([{"system": "s", "conversations": [{"from": "Human", "value": "a\n\nb"},
                                                           {"from": "gpt", "value": "7", "tool_calls": null}]}])"},
           {"a.jsonl",
            R"({"system": "s", "instruction": "a", "input": "b", "output": 7, "text": "x"})"},
           {"a.jsonl", R"({"system": "s", "instruction": "a\n\nb", "input": "", "output": "7"})"},
           {"a.csv", "\ufeffSystem;Prompt;Completion\r\ns;\"a\r\n\r\nb\";7\r\n"}}) {
    EXPECT_EQ(only_conversation(name, content).messages, Json::parse(messages)) << content;
  }
  EXPECT_EQ(only_conversation("a.jsonl", R"({"system": "s", "x": "a\n\nb", "y": "7"})", {"x", "y"})
                .messages,
            Json::parse(messages));
}

TEST(Conversations, ShareGptsToolsTakeOpenAisForm) {
  const text::Conversation conversation =
      only_conversation("a.json", R"([{"tools": "[{\"name\": \"f\"}]",
      "conversations": [{"from": "function_call", "value": "{\"name\": \"f\", \"arguments\": {}}"},
                        {"from": "observation", "value": "1"}]}])");
  EXPECT_EQ(conversation.tools,
            Json::parse(R"([{"type": "function", "function": {"name": "f"}}])"));
  EXPECT_EQ(conversation.messages,
            Json::parse(R"([{"role": "assistant", "content": "", "tool_calls":
      [{"type": "function", "function": {"name": "f", "arguments": {}}}]}, {"role": "tool", "content": "1"}])"));
}

TEST(Conversations, RepliesInAPromptOrWithoutWeightAreNotTrained) {
  const std::string reply = R"({"role": "assistant", "content": "a")";
  EXPECT_THAT(only_conversation("a.jsonl", "{\"prompt\": [" + reply + "}], \"completion\": [" +
                                               reply + "}, " + reply + ", \"weight\": 0}]}")
                  .untrained,
              ::testing::ElementsAre(0, 2));
}

TEST(Conversations, WhatIsAmbiguousIsRefusedWithItsPlace) {
  for (const auto& one : std::vector<std::pair<std::string, std::string>>{
           {R"({"messages": [{"role": "narrator", "content": "a"}]})",
            "in:1: message 1: the role \"narrator\""},
           {R"({"messages": [{"role": "user", "text": "a"}]})",
            "in:1: message 1: it has no \"content\""},
           {R"({"messages": [{"role": "user", "content": [{"type": "image"}]}]})",
            "only text is supported"},
           {R"({"system": "a", "messages": [{"role": "system", "content": "b"}]})",
            "different system prompts"},
           {R"({"prompt": "a", "response": "b", "output": "c"})", "set data.response_column"},
           {R"({"prompt": "a", "context": "b", "response": "c"})", "set data.prompt_column"},
           {R"({"prompt": "a", "chosen": "b"})", "data.response_column names another"},
           {"Just a line", "expected JSON or a table"}}) {
    EXPECT_THAT(testing::message_of([&] { only_conversation("in", one.first); }),
                ::testing::HasSubstr(one.second));
  }
}

}  // namespace
}  // namespace nlptrain::data
