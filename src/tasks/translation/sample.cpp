#include "sample.h"

#include <fmt/format.h>

#include <set>

#include "../sample_text.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/text/unigram.h"

namespace nlptrain::tasks::translation {
namespace {

struct Phrase {
  std::string english;
  std::string german;
};

Phrase make_sentence(RandomKey key) {
  const auto pick = [&](std::string_view what, std::string_view choices) {
    const std::string both = pick_one(key.with(what), choices);
    return Phrase{std::string(split(both, "=")[0]), std::string(split(both, "=")[1])};
  };
  const Phrase who =
      pick("who",
           "The teacher=Die Lehrerin|The baker=Der Bäcker|The child=Das Kind|My sister=Meine "
           "Schwester|Our neighbour=Unser Nachbar|The doctor=Die Ärztin");
  const Phrase verb = pick(
      "verb",
      "buy=kaufen|sell=verkaufen|paint=streichen|repair=reparieren|clean=putzen|bring=bringen");
  const Phrase quality =
      pick("quality", "old=alt|new=neu|small=klein|large=groß|green=grün|heavy=schwer");
  const Phrase thing = pick("thing",
                            "table=den ~en Tisch|chair=den ~en Stuhl|lamp=die ~e Lampe|door=die ~e "
                            "Tür|bicycle=das ~e Fahrrad|boat=das ~e Boot");
  const Phrase when = pick("when",
                           "today=heute|tomorrow=morgen|soon=bald|on Monday=am Montag|in summer=im "
                           "Sommer|next week=nächste Woche");
  return {fmt::format("{} will {} the {} {} {}.", who.english, verb.english, quality.english,
                      thing.english, when.english),
          fmt::format("{} wird {} {} {}.", who.german, when.german,
                      replace_all(thing.german, "~", quality.german), verb.german)};
}

// Each word is one piece.
Json tokenizer_of(const std::set<std::string>& words) {
  Json pieces = Json::array();
  for (const char* piece : {"<pad>", "</s>", "<unk>", "."})
    pieces.push_back(Json::array({piece, -1}));
  for (const std::string& word : words)
    pieces.push_back(Json::array({std::string(text::kWordMark) + word, -1}));
  return {{"version", "1.0"},
          {"added_tokens", Json::array()},
          {"model", {{"type", "Unigram"}, {"unk_id", 2}, {"vocab", pieces}}}};
}

}  // namespace

std::map<std::string, std::string> sample_files() {
  std::map<std::string, std::string> files;
  std::set<std::string> words;
  for (const auto& [name, count] : {std::pair("train", 2000), {"valid", 48}, {"test", 48}}) {
    for (int i = 0; i < count; ++i) {
      const auto [english, german] = make_sentence(RandomKey().with(name).with(i));
      files[std::string(name) + ".en"] += english + "\n";
      files[std::string(name) + ".de"] += german + "\n";
      const std::string both = replace_all(fmt::format("{} {}", english, german), ".", "");
      for (const std::string_view word : split(both, " ")) words.emplace(word);
    }
  }
  files["tokenizer/tokenizer.json"] = to_line(tokenizer_of(words)) + "\n";
  files["tokenizer/tokenizer_config.json"] =
      to_document({{"tokenizer_class", "T5Tokenizer"}, {"extra_ids", 0}});
  add_sample_readme(files);
  return files;
}

}  // namespace nlptrain::tasks::translation
