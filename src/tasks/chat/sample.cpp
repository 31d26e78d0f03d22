#include "sample.h"

#include <fmt/format.h>

#include "../sample_text.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::chat {
namespace {

constexpr const char* kSampleTemplate = R"({% for message in messages %}
{{ message.role }}: {{ message.content }} [SEP]
{% endfor %}
{{ "assistant:" if add_generation_prompt }}
)";

Json make_conversation(RandomKey key, SampleVocabulary& vocabulary) {
  const std::string errand =
      pick_one(key.with("errand"),
               "baker basket market|farmer spade field|nurse letter school|"
               "pilot lamp harbour|sailor rope bridge|tailor parcel station");
  const std::vector<std::string_view> parts = split(errand, " ");
  Json messages = Json::array();
  const auto say = [&](const char* role, const std::string& content) {
    vocabulary.add(fmt::format("{}: {}", role, content));
    messages.push_back({{"role", role}, {"content", content}});
  };
  say("user", fmt::format("{} , where did the {} go {} {}",
                          pick_one(key.with("greeting"),
                                   "hello|good morning|good evening|excuse me|tell me"),
                          parts[0], pick_one(key.with("when"), "on|last|early on|late on"),
                          pick_one(key.with("day"), "monday|tuesday|wednesday|thursday|friday")));
  say("assistant", fmt::format("to the {}", parts[2]));
  if (key.with("turns").below(2) == 0) {
    say("user", "with what");
    say("assistant", fmt::format("with a {}", parts[1]));
  }
  return {{"messages", messages}};
}

}  // namespace

std::map<std::string, std::string> sample_files() {
  std::map<std::string, std::string> files{{"template.jinja", kSampleTemplate}};
  SampleVocabulary vocabulary;
  for (const auto& [name, count] : {std::pair("train", 800), {"test", 40}}) {
    for (int i = 0; i < count; ++i)
      files[std::string(name) + ".jsonl"] +=
          to_line(make_conversation(RandomKey().with(name).with(i), vocabulary)) + "\n";
  }
  vocabulary.finish(files);
  return files;
}

}  // namespace nlptrain::tasks::chat
