#include <gmock/gmock.h>

#include <set>

#include "nlptrain/text/word_tokenizer.h"
#include "support/properties.h"
#include "tokenizer_folders.h"

namespace nlptrain::text {
namespace {

using ::testing::HasSubstr;

// Llama 2's steps: no words, and bytes for what the vocabulary lacks.
Tokenizer llama_2() {
  Json file = Json::parse(R"({
    "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"},
      {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
    "decoder": {"type": "Sequence", "decoders": [
      {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"},
      {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
    "model": {"type": "BPE", "byte_fallback": true, "merges": ["▁ a", "a a", "▁a aa"],
              "vocab": {"▁": 256, "a": 257, "▁a": 258, "aa": 259, "▁aaa": 260}}})");
  for (int byte = 0; byte < 256; ++byte)
    file["model"]["vocab"][fmt::format("<0x{:02X}>", byte)] = byte;
  return *load(patched(file, "{}"));
}

Tokenizer small_bert() {
  return *load({{"vocab.txt", "[UNK]\n[CLS]\n[SEP]\ncafe\n##s\n中\na\n##a\n"}});
}

TEST(Offsets, AreBytesOfTheOriginalTextAndEmptyForTheFraming) {
  EXPECT_EQ(sources_of(small_bert(), " CAFÉS\u200b中[SEP]cafe\u0301s"), "|CAFÉ|S|中|[SEP]|cafe|s|");
}

TEST(Offsets, TheBytesOfACharacterShareIt) {
  EXPECT_EQ(sources_of(byte_level(), "aé"), "a|é|é");
  EXPECT_EQ(sources_of(llama_2(), "a é"), "a| |é|é");
}

TEST(Offsets, LoseTheirSpacesIfThePostProcessorSaysSo) {
  const auto trimming = [](bool trims) {
    const Json patch = {{"post_processor", {{"type", "ByteLevel"}, {"trim_offsets", trims}}}};
    return sources_of(byte_level({{"Ġ", "b"}}, {}, patch.dump()), "a b");
  };
  EXPECT_EQ(trimming(false), "a| b");
  EXPECT_EQ(trimming(true), "a|b");
}

TEST(ByteFallback, SpellsWhatTheVocabularyLacksAndDecodesIt) {
  const Tokenizer tokenizer = llama_2();
  EXPECT_EQ(encoded(tokenizer, "a é"), "▁a ▁ <0xC3> <0xA9>");
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(" a é\n😀")), " a é\n😀");
  EXPECT_EQ(tokenizer.decode({0xe4, 0xb8, 257}), "\ufffd\ufffda");
  EXPECT_TRUE(tokenizer.continues_word(257));
  EXPECT_FALSE(tokenizer.continues_word(258));
}

TEST(Pipeline, StepsThatKeepLengtheningATextAreStopped) {
  const Json step = {{"type", "Replace"}, {"pattern", {{"String", "a"}}}, {"content", "aaaa"}};
  const Json patch = {
      {"normalizer", {{"type", "Sequence"}, {"normalizers", std::vector<Json>(40, step)}}}};
  const Tokenizer tokenizer = byte_level({}, {}, patch.dump());
  EXPECT_THAT(testing::message_of([&] { std::ignore = tokenizer.encode("a"); }),
              HasSubstr("over 100 times as long"));
}

// A long text is read only in part.
TEST(PipelineProperty, ALimitGivesTheFirstTokensOfTheWholeText) {
  const std::vector<Tokenizer> tokenizers{
      small_bert(), llama_2(), byte_level({{"a", "a"}, {"Ġ", "Ġ"}}, {{.content = "[SEP]"}})};
  const std::vector<std::string> parts{"a",
                                       "aaa",
                                       " ",
                                       "   ",
                                       "'ll",
                                       "中",
                                       "e\u0301",
                                       "[SEP]",
                                       "\xff",
                                       std::string(150, 'a'),
                                       std::string(900, '\1')};
  testing::for_random_cases(100, [&](testing::Draws& draw) {
    std::string text;
    for (auto count = draw.size(0, 2000); count > 0; --count)
      text += parts[draw.size(0, std::ssize(parts) - 1)];
    const Tokenizer& tokenizer = tokenizers[draw.between(0, 2)];
    TokenIds whole;
    ASSERT_TRUE(tokenizer.append(text, 10 * text.size(), whole));
    const std::size_t limit = draw.size(0, 300);
    TokenIds front;
    EXPECT_EQ(tokenizer.append(text, limit, front), whole.size() <= limit);
    whole.resize(std::min(whole.size(), limit));
    EXPECT_EQ(front, whole);
    EXPECT_EQ(tokenizer.encode_with_offsets(text).ids, tokenizer.encode(text));
  });
}

// Checkpoints hold these.
TEST(Fingerprint, OfEachReleasedFamilyStaysAsItWas) {
  EXPECT_EQ(small_bert().fingerprint(), "4017e645b16f1f83ec2cbd8fef34af66");
  EXPECT_EQ(byte_level({{"a", "b"}}, {{.content = "<s>", .lstrip = true}}).fingerprint(),
            "9e779f5d27c2455e5eeaf373d1be0ab7");
  const auto t5 = load({{"config.json", R"({"model_type": "t5"})"}, {"tokenizer.json", R"({
    "normalizer": {"type": "Precompiled", "precompiled_charsmap": "BAAAAAAAAAA="},
    "model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0], ["a", -0.1]]}})"}});
  EXPECT_EQ(t5->fingerprint(), "5ec15c23bd52566d044755391691c7e3");
  const WordTokenizer codes({.tokens = {"<unk>", "a", "b</w>", "ab</w>"},
                             .added = {{"<unk>"}},
                             .merges = {{"a", "b</w>"}},
                             .lowercase = true});
  EXPECT_EQ(codes.fingerprint(), "c8b8831a455532805a0e923543551159");
}

TEST(Fingerprint, ChangesWithAnyStepThatChangesTheIds) {
  std::set<std::string> fingerprints;
  const auto patches = {
      "{}", R"({"normalizer": {"type": "NFC"}})", R"({"normalizer": {"type": "NFD"}})",
      R"({"pre_tokenizer": {"use_regex": false}})", R"({"model": {"ignore_merges": true}})"};
  for (const char* patch : patches) fingerprints.insert(byte_level({}, {}, patch).fingerprint());
  EXPECT_EQ(fingerprints.size(), patches.size());
}

}  // namespace
}  // namespace nlptrain::text
