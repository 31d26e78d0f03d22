#include "sample.h"

#include <fmt/format.h>

#include "../sample_text.h"

namespace nlptrain::tasks::classification {
namespace {

struct Row {
  std::string text;
  std::string label;
};

Row make_message(RandomKey key) {
  static const std::map<std::string, std::string> kComplaints{
      {"account", "I cannot log in|my password was reset|my profile shows the wrong name"},
      {"billing", "I was charged twice|the invoice is too high|my refund has not come"},
      {"delivery", "the parcel is late|the box was left in the rain|the courier never rang"}};
  const std::string label = pick_one(key.with("label"), "account|billing|delivery");
  return {fmt::format("{}, I ordered a {} on {} and {}. {}",
                      pick_one(key.with("greeting"), "Hello|Good morning|Dear team|Sorry to write"),
                      pick_one(key.with("item"), "lamp|kettle|chair|radio|rug|clock|tent|mirror"),
                      pick_one(key.with("day"), "Monday|Tuesday|Wednesday|Thursday|Friday"),
                      pick_one(key.with("complaint"), kComplaints.at(label)),
                      pick_one(key.with("closing"), "Please help.|What now?|Thank you.|Call me.")),
          label};
}

// "not" turns the verdict round, so counting good and bad words is not enough.
Row make_review(RandomKey key) {
  const bool is_praise = key.with("praise").below(2) == 1;
  const bool is_negated = key.with("negated").below(4) == 0;
  return {fmt::format("the {} of this {} is {}{} .",
                      pick_one(key.with("part"), "plot|music|acting|ending|script|pace|opening"),
                      pick_one(key.with("kind"), "comedy|thriller|western|musical|drama|sequel"),
                      is_negated ? "not " : "",
                      pick_one(key.with("word"), is_praise ? "good|moving|clever|fresh|gripping"
                                                           : "bad|dull|clumsy|stale|tiresome")),
          is_praise != is_negated ? "1" : "0"};
}

}  // namespace

std::map<std::string, std::string> sample_files() {
  std::map<std::string, std::string> files;
  SampleVocabulary vocabulary;
  std::set<std::string> texts;
  for (const auto& [name, count] : {std::pair("train", 1000), {"test", 100}}) {
    std::string& file = files[std::string(name) + ".csv"] = "text,label\n";
    for (int draw = 0, rows = 0; rows < count; ++draw) {
      const Row row = make_message(RandomKey().with(name).with(draw));
      if (!texts.insert(row.text).second) continue;
      ++rows;
      vocabulary.add(row.text);
      file += fmt::format("\"{}\",{}\n", row.text, row.label);
    }
  }
  vocabulary.finish(files);
  return files;
}

std::map<std::string, std::string> glue_sample_files() {
  std::map<std::string, std::string> files;
  SampleVocabulary vocabulary;
  for (const auto& [name, count] : {std::pair("train", 2000), {"dev", 100}, {"test", 100}}) {
    const bool is_test = name == std::string_view("test");
    std::string& file = files[fmt::format("glue_data/SST-2/{}.tsv", name)];
    file = is_test ? "index\tsentence\n" : "sentence\tlabel\n";
    for (int i = 0; i < count; ++i) {
      const Row row = make_review(RandomKey().with(name).with(i));
      vocabulary.add(row.text);
      file += is_test ? fmt::format("{}\t{}\n", i, row.text)
                      : fmt::format("{}\t{}\n", row.text, row.label);
    }
  }
  vocabulary.finish(files);
  return files;
}

}  // namespace nlptrain::tasks::classification
