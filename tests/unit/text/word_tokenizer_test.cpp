#include "nlptrain/text/word_tokenizer.h"

#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "nlptrain/text/tokenizer_files.h"
#include "support/scratch.h"

namespace nlptrain::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

WordTokenizer words() {
  return WordTokenizer({.tokens = {"<unk>", "[CLS]", "[SEP]", "caf\xc3\xa9", "n't"},
                        .added = {{"<unk>"}, {"[CLS]"}, {"[SEP]"}},
                        .lowercase = true});
}

WordTokenizer pieces() {
  return WordTokenizer({.tokens = {"<unk>", "a", "b", "a</w>", "b</w>", "ab", "ab</w>"},
                        .added = {{"<unk>"}},
                        .merges = {{"a", "b</w>"}, {"a", "b"}}});
}

TEST(WordTokenizer, CutsAtWhiteSpaceAlone) {
  EXPECT_THAT(words().encode(" CAF\xc3\x89\xc2\xa0n't\tn't."), ElementsAre(1, 3, 4, 0, 2));
  EXPECT_EQ(words().decode({3, 0, 4}), "caf\xc3\xa9 <unk> n't");
}

TEST(WordTokenizer, MergesKnowAWordsEnd) {
  EXPECT_THAT(pieces().encode("abab aba xb"), ElementsAre(5, 6, 5, 3, 0, 4));
  EXPECT_EQ(pieces().decode({5, 6, 5, 3}), "abab aba");
}

TEST(WordTokenizer, WhatIsSavedLoadsAndAnotherPipelineIsNotTakenForIt) {
  for (const WordTokenizer& tokenizer : {pieces(), words()}) {
    const testing::Scratch folder;
    tokenizer.save(folder.path(), Json::object());
    EXPECT_EQ(load_tokenizer(folder.path())->fingerprint(), tokenizer.fingerprint());
    EXPECT_TRUE(load_tokenizer(folder.path())->is_built_from_corpus());
    folder.write("tokenizer.json", replace_all(read_file(folder / "tokenizer.json"),
                                               R"("WhitespaceSplit")", R"("Whitespace")"));
    EXPECT_NE(load_tokenizer(folder.path())->fingerprint(), tokenizer.fingerprint());
    EXPECT_FALSE(load_tokenizer(folder.path())->is_built_from_corpus());
  }
}

TEST(BpeCodes, BothFormsAreReadAndOtherFilesNamed) {
  const testing::Scratch folder;
  const auto read = [&](const std::string& text) {
    return read_bpe_codes(folder.write("codes", text));
  };
  const MergeRules expected{{"t", "h"}, {"th", "e</w>"}};
  EXPECT_EQ(read("#version: 0.2\nt h\nth e</w>\nt h\n"), expected);
  EXPECT_EQ(read("t h 90\r\nth e</w> 80"), expected);
  EXPECT_THAT(message_of([&] { read("t h\ne </w>\n"); }),
              HasSubstr("codes:2: these are subword-nmt codes of version 0.1"));
  EXPECT_THAT(message_of([&] { read("t h\nthe\n"); }), HasSubstr("codes:2: expected BPE codes"));
  EXPECT_THAT(message_of([&] { read("the 90\nof 80\n"); }), HasSubstr("not BPE codes"));
}

}  // namespace
}  // namespace nlptrain::text
