#include "sample.h"

#include <fmt/format.h>

#include <vector>

#include "../sample_text.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/random.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::summarization {
namespace {

Json make_example(RandomKey key) {
  const auto pick = [&](std::string_view what, std::string_view choices) {
    return pick_one(key.with(what), choices);
  };
  const std::string district =
      pick("district", "harbour|hillside|riverside|northern|southern|central|lakeside|western");
  const std::string building =
      pick("building", "library|museum|market|station|theatre|school|clinic|bridge|stadium|bakery");
  const std::string cause =
      pick("cause", "flooding|fire|frost|storms|leaks|cracks|mould|subsidence");
  const std::string day = pick("day", "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday");
  const std::string weeks = pick("weeks", "two|three|four|five|six|seven|eight|nine");
  const std::vector<std::string> sentences{
      pick("opening",
           "It was a quiet morning in town.|The council met early this week.|Residents woke to a "
           "surprise."),
      fmt::format("Officials closed the {} {} on {}.", district, building, day),
      pick("aside", "Nobody was hurt.|Buses are running as usual.|A small crowd gathered outside."),
      fmt::format("Inspectors said that {} had done the damage.", cause),
      fmt::format("They expect the work to take {} weeks.", weeks),
      pick("closing",
           "More news will follow.|The cost is not yet known.|Visitors should check before they "
           "travel.")};
  return {
      {"article", join(sentences, " ")},
      {"highlights", fmt::format("The {} {} is shut after {}\nRepairs will last {} weeks from {}",
                                 district, building, cause, weeks, day)}};
}

}  // namespace

std::map<std::string, std::string> sample_files() {
  std::map<std::string, std::string> files;
  SampleVocabulary vocabulary;
  for (const auto& [name, count] : {std::pair("train", 2000), {"valid", 48}, {"test", 48}}) {
    for (int i = 0; i < count; ++i) {
      const Json example = make_example(RandomKey().with(name).with(i));
      files[std::string(name) + ".jsonl"] += to_line(example) + "\n";
      for (const Json& field : example) vocabulary.add(field.get<std::string>());
    }
  }
  vocabulary.finish(files);
  return files;
}

}  // namespace nlptrain::tasks::summarization
