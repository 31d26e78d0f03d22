#include <gmock/gmock.h>

#include "sentencepiece_files.h"
#include "tokenizer_folders.h"

namespace nlptrain::text {
namespace {

using ::testing::HasSubstr;

// Only the target's model has "ab". The vocabulary has a "c" that both lack, and lacks their "d".
Files marian_files(const Files& changes = {}) {
  Files files = changes;
  files.emplace("source.spm", sentencepiece_file({"\u2581", "a", "b", "d"}));
  files.emplace("target.spm", sentencepiece_file({"\u2581", "a", "b", "d", "ab"}));
  files.emplace("vocab.json", R"({"</s>": 0, "<unk>": 1, "\u2581": 2, "a": 3, "b": 4, "ab": 5,
                                  "c": 6, ">>x<<": 7, "<pad>": 8})");
  return files;
}

TEST(Marian, CutsEachSideWithItsOwnModel) {
  const auto marian = load(marian_files());
  EXPECT_EQ(encoded(*marian, "ab"), "\u2581 a b </s>");
  EXPECT_EQ(encoded(marian->for_targets(), "ab"), "\u2581 ab </s>");
  EXPECT_EQ(&marian->for_targets().for_targets(), &marian->for_targets());
  const Tokenizer other = byte_level();
  EXPECT_EQ(&other.for_targets(), &other);
}

TEST(Marian, OnlyTheVocabularySaysWhatIsUnknown) {
  EXPECT_EQ(encoded(*load(marian_files()), ">>x<<caccad"), ">>x<< \u2581 c a <unk> a <unk> </s>");
}

TEST(Marian, PlainTextCannotSpellASpecialToken) {
  const auto marian = load(marian_files());
  TokenIds ids;
  EXPECT_TRUE(marian->append_plain("a</s>", 9, ids));
  EXPECT_EQ(spelt(*marian, ids), "\u2581 a <unk>");
}

TEST(Marian, OffsetsPointIntoTheOriginal) {
  EXPECT_EQ(sources_of(*load(marian_files()), ">>x<<a  \u4e2d\u6587b"),
            ">>x<<|a|a| |\u4e2d\u6587|b|");
}

TEST(Marian, StopsWithinAMillionCharacterWord) {
  TokenIds ids;
  EXPECT_FALSE(load(marian_files())->append(std::string(1'000'000, 'b'), 3, ids));
  EXPECT_EQ(ids, (TokenIds{2, 4, 4}));
}

TEST(Marian, BothSidesAreTruncatedAsTheSettingsSay) {
  EXPECT_EQ(load(marian_files())->truncation().max_length, 512);
  const auto marian =
      load(marian_files({{"tokenizer_config.json", R"({"truncation_side": "left"})"}}));
  TokenIds ids;
  EXPECT_FALSE(marian->for_targets().append_truncated("a ab", 1, ids));
  EXPECT_EQ(spelt(*marian, ids), "ab");
}

TEST(Marian, TheFingerprintCoversBothSidesAndOutlivesSaving) {
  const auto marian = load(marian_files());
  EXPECT_NE(marian->for_targets().fingerprint(), marian->fingerprint());
  for (const char* name : {"source.spm", "target.spm"}) {
    EXPECT_NE(load(marian_files({{name, sentencepiece_file({"a"})}}))->fingerprint(),
              marian->fingerprint());
  }
  const testing::Scratch scratch;
  marian->save(scratch.path(), {});
  EXPECT_EQ(load_tokenizer(scratch.path())->fingerprint(), marian->fingerprint());
  EXPECT_FALSE(fs::exists(scratch / "tokenizer.json"));
}

TEST(Marian, AMissingOrDamagedFileIsNamed) {
  for (const auto& [name, content] : marian_files()) {
    Files files = marian_files();
    files.erase(name);
    EXPECT_THAT(error_in(files), HasSubstr(name + ": no such file"));
    EXPECT_THAT(error_in(marian_files({{name, content.substr(0, content.size() - 1)}})),
                HasSubstr(name + ": not a "));
  }
  EXPECT_THAT(error_in(marian_files({{"target.spm", sentencepiece_file({"a"}, "bad")}})),
              HasSubstr("target.spm: the precompiled_charsmap is damaged"));
  EXPECT_THAT(error_in(marian_files({{"vocab.json", R"({"a": 0})"}})),
              HasSubstr("vocab.json: the vocabulary has no <unk>"));
}

TEST(Marian, WhatWouldNotRunAsInTransformersIsRefused) {
  for (const auto& [config, message] :
       {std::pair(R"({"separate_vocabs": true})", "separate_vocabs is not supported"),
        {R"({"sp_model_kwargs": {"enable_sampling": true}})", "sp_model_kwargs is not supported"},
        {R"({"tokenizer_class": "T5Tokenizer"})", "must be MarianTokenizer"}})
    EXPECT_THAT(error_in(marian_files({{"tokenizer_config.json", config}})), HasSubstr(message));
  const std::string rules = protobuf_field(5, protobuf_field(2, "rules"));
  EXPECT_THAT(error_in(marian_files({{"source.spm", sentencepiece_file({"a"}) + rules}})),
              HasSubstr("source.spm: denormalization rules"));
}

}  // namespace
}  // namespace nlptrain::text
