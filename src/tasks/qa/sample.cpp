#include "sample.h"

#include <fmt/format.h>

#include <array>

#include "../sample_text.h"
#include "nlptrain/core/json.h"

namespace nlptrain::tasks::qa {
namespace {

struct Fact {
  const char* question;
  const char* lead;
  const char* answers;
};

// One fact in four is left out, so that its question has no answer.
Json make_question(RandomKey key, const std::string& id) {
  constexpr std::array kFacts{
      Fact{"What was sent?", "The parcel held a ", "lamp|kettle|garden chair|radio|wool rug|clock"},
      Fact{"When did it leave?", "It left on ", "Monday|Tuesday|Wednesday|Thursday|Friday"},
      Fact{"Where did it go?", "It went to ", "the harbour|the old mill|the school|the north gate"},
      Fact{"How did it travel?", "It travelled by ", "van|bicycle|night train|ferry"}};
  const std::size_t asked = key.with("asked").below(kFacts.size());
  const std::size_t first = key.with("first").below(kFacts.size());
  std::string context;
  Json answers = {{"text", Json::array()}, {"answer_start", Json::array()}};
  for (std::size_t told = 0; told + 1 < kFacts.size(); ++told) {
    const std::size_t fact = (first + told) % kFacts.size();
    const std::string answer = pick_one(key.with(fact), kFacts.at(fact).answers);
    context += fmt::format("{}{}", told > 0 ? " " : "", kFacts.at(fact).lead);
    if (fact == asked)
      answers = {{"text", Json::array({answer})}, {"answer_start", Json::array({context.size()})}};
    context += answer + ".";
  }
  return {{"id", id},
          {"question", kFacts.at(asked).question},
          {"context", context},
          {"answers", answers}};
}

}  // namespace

std::map<std::string, std::string> sample_files() {
  std::map<std::string, std::string> files;
  SampleVocabulary vocabulary;
  for (const auto& [name, count] : {std::pair("train", 1000), {"valid", 100}}) {
    for (int i = 0; i < count; ++i) {
      const Json row = make_question(RandomKey().with(name).with(i), fmt::format("{}-{}", name, i));
      for (const char* column : {"question", "context"})
        vocabulary.add(row[column].get<std::string>());
      files[std::string(name) + ".jsonl"] += to_line(row) + "\n";
    }
  }
  vocabulary.finish(files);
  return files;
}

}  // namespace nlptrain::tasks::qa
