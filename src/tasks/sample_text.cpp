#include "sample_text.h"

#include "nlptrain/core/strings.h"
#include "nlptrain/text/bert_words.h"

namespace nlptrain::tasks {

std::string pick_one(RandomKey key, std::string_view choices) {
  const auto list = split(choices, "|");
  return std::string(list[key.below(list.size())]);
}

void SampleVocabulary::add(std::string_view text) {
  text::for_each_bert_word(text, {}, [&](std::string_view word) {
    words_.emplace(word);
    return true;
  });
}

void SampleVocabulary::finish(std::map<std::string, std::string>& files) const {
  files["vocab.txt"] = "[PAD]\n[unused0]\n[unused1]\n[unused2]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n" +
                       join({words_.begin(), words_.end()}, "\n") + "\n";
  add_sample_readme(files);
}

void add_sample_readme(std::map<std::string, std::string>& files) {
  files["README.txt"] =
      "nlptrain generated this sample from templates. It reports no real events, and scores on "
      "it\nsay nothing about real text. Templates repeat themselves, so its splits may overlap.\n";
}

}  // namespace nlptrain::tasks
