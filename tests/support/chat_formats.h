#pragma once

#include <string>

#include "nlptrain/text/chat_template.h"
#include "nlptrain/text/tokenizer_files.h"
#include "support/scratch.h"

namespace nlptrain::testing {

/// A token for each character of ASCII, and the markers of the templates among the fuzzer's seeds.
inline std::shared_ptr<const text::Tokenizer> load_chat_tokenizer() {
  Json vocabulary = Json::object();
  Json added = Json::array();
  for (const char* marker :
       {"<s>", "</s>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<end_of_turn>"}) {
    added.push_back(
        {{"id", added.size()}, {"content", marker}, {"special", true}, {"normalized", false}});
    vocabulary[marker] = added.size() - 1;
  }
  for (char c = '\n'; c <= '~'; ++c) vocabulary[std::string(1, c)] = added.size() + c - '\n';
  const Json file = {
      {"added_tokens", added},
      {"decoder", {{"type", "Fuse"}}},
      {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", Json::array()}}}};
  return text::load_tokenizer(Scratch().write("tokenizer.json", to_line(file)));
}

inline text::ChatTemplate chat_template_of(const std::string& source) {
  static const auto kTokenizer = load_chat_tokenizer();
  return {{.origin = "test",
           .source = source,
           .special_tokens = {{"bos_token", "<s>"}, {"eos_token", "</s>"}}},
          kTokenizer,
          {}};
}

}  // namespace nlptrain::testing
