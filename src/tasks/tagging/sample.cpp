#include "sample.h"

#include <fmt/format.h>

#include "../sample_text.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::tagging {
namespace {

// "garden" and "harbour" are in items and in places, so a word alone does not tell its tag.
std::string make_order(RandomKey key, SampleVocabulary& vocabulary) {
  std::string lines;
  std::int64_t parts = 0;
  const auto add = [&](std::string_view choices, std::string_view type) {
    const std::string phrase = pick_one(key.with(parts++), choices);
    vocabulary.add(phrase);
    const char* prefix = "B-";
    for (const std::string_view word : split(phrase, " ")) {
      lines += fmt::format("{}\t{}{}\n", word, type.empty() ? "O" : prefix, type);
      prefix = "I-";
    }
  };
  add("Please send a|We need a|Bring one|They ordered a", "");
  add("lamp|kettle|garden chair|wool rug|harbour map|clock", "ITEM");
  add("to the|for the|near the", "");
  add("harbour|old mill|school garden|north gate|market", "PLACE");
  if (key.with("dated").below(2) == 0) {
    add("on|by|before", "");
    add("Monday|next Tuesday|Wednesday morning|Friday", "DAY");
  }
  add(".|!", "");
  return lines;
}

}  // namespace

std::map<std::string, std::string> sample_files() {
  std::map<std::string, std::string> files;
  SampleVocabulary vocabulary;
  for (const auto& [name, count] : {std::pair("train", 1000), {"valid", 100}}) {
    for (int i = 0; i < count; ++i)
      files[std::string(name) + ".conll"] +=
          make_order(RandomKey().with(name).with(i), vocabulary) + "\n";
  }
  vocabulary.finish(files);
  return files;
}

}  // namespace nlptrain::tasks::tagging
