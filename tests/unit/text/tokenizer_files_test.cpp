#include "nlptrain/text/tokenizer_files.h"

#include <gmock/gmock.h>

#include "tokenizer_folders.h"

namespace nlptrain::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Scratch;

constexpr TokenId kMergedAb = 256;
constexpr TokenId kStart = 257;
constexpr TokenId kClosing = 258;
constexpr TokenId kFirstNew = 259;

// A byte's id is its value.
Json vocabulary() {
  Json ids = byte_vocabulary();
  ids.update({{"ab", kMergedAb}, {"<s>", kStart}, {"</s>", kClosing}});
  return ids;
}

// `patch` is a JSON merge patch.
Files json_form(const std::string& patch = "{}", Files others = {}) {
  Json file = Json::parse(R"({
    "added_tokens": [{"id": 257, "content": "<s>", "special": true, "lstrip": true}],
    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
    "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 257], "sep": ["</s>", 258]},
    "model": {"merges": ["a b"]}})");
  file["model"]["vocab"] = vocabulary();
  return patched(file, patch, std::move(others));
}

Files two_file_form(Files others) {
  others.emplace("vocab.json", vocabulary().dump());
  others.emplace("merges.txt", "#version: 0.2\na b\n");
  return others;
}

Files gpt2_with(Files others) {
  others.emplace("config.json", R"({"model_type": "gpt2"})");
  return two_file_form(others);
}

// One text is `<s> A`, and a pair has `rest` after that.
Files template_form(const std::string& rest, const Files& others = {}) {
  const std::string start = R"({"SpecialToken": {"id": "<s>", "type_id": 0}},
                               {"Sequence": {"id": "A", "type_id": 0}})";
  return json_form(R"({"post_processor": {"type": "TemplateProcessing", "single": [)" + start +
                       R"(], "pair": [)" + start + "," + rest +
                       R"(], "special_tokens": {"<s>": {"ids": [257]}}}})",
                   others);
}

Files with_segments() {
  return template_form(R"({"Sequence": {"id": "B", "type_id": 1}})",
                       {{"tokenizer_config.json", R"({"model_input_names": ["token_type_ids"]})"}});
}

TEST(TokenizerFiles, ReadsTokenizerJsonWithMergesAsStringsOrPairs) {
  const auto tokenizer = load(json_form());
  EXPECT_THAT(tokenizer->encode("ab <s>"), ElementsAre(kStart, kMergedAb, kStart, kClosing));
  EXPECT_THAT(tokenizer->framing().between, ElementsAre(kClosing, kClosing));
  EXPECT_EQ(load(json_form(R"({"model": {"type": "BPE", "merges": [["a", "b"]]}})"))->fingerprint(),
            tokenizer->fingerprint());
  EXPECT_NE(load(json_form(R"({"model": {"merges": []}})"))->fingerprint(),
            tokenizer->fingerprint());
}

TEST(TokenizerFiles, ThePostProcessorGivesTheFraming) {
  EXPECT_THAT(load(json_form(R"({"post_processor": {"type": "ByteLevel"}})"))->encode("ab"),
              ElementsAre(kMergedAb));
  const auto tokenizer = load(with_segments());
  EXPECT_THAT(tokenizer->encode("ab"), ElementsAre(kStart, kMergedAb));
  EXPECT_TRUE(tokenizer->framing().has_segments);
}

TEST(TokenizerFiles, WithTwoFilesTheClassOrElseTheModelTypeGivesTheFraming) {
  EXPECT_THAT(load(gpt2_with({}))->encode("ab<|endoftext|>"), ElementsAre(kMergedAb, kFirstNew));
  const Files roberta{{"tokenizer_config.json", R"({"tokenizer_class": "RobertaTokenizerFast"})"}};
  EXPECT_THAT(load(gpt2_with(roberta))->encode("ab"), ElementsAre(kStart, kMergedAb, kClosing));
  EXPECT_THAT(error_in(two_file_form({})), HasSubstr("set tokenizer_class to"));
}

TEST(TokenizerFiles, ObeysTheSettingsBesideTheVocabulary) {
  const auto tokenizer = load(gpt2_with(
      {{"tokenizer_config.json", R"({"add_prefix_space": true, "add_bos_token": true})"},
       {"special_tokens_map.json", R"({"bos_token": {"content": "<s>", "rstrip": true}})"},
       {"added_tokens.json", R"({"new": 259})"}}));
  EXPECT_THAT(tokenizer->encode("ab<s> new"),
              ElementsAre(kStart, ' ', kMergedAb, kStart, kFirstNew));
  EXPECT_FALSE(tokenizer->is_special(kFirstNew));
}

TEST(TokenizerFiles, MergesMayHaveAnyLineEndingAndLackTheVersionLine) {
  for (const char* merges : {"\ufeffa b\r\n\r\n", "#version: 0.2\ra b\r"})
    EXPECT_THAT(load(gpt2_with({{"merges.txt", merges}}))->encode("ab"), ElementsAre(kMergedAb));
}

TEST(TokenizerFiles, SavedFilesLoadAsTheSameTokenizerAndTakeTheCallersConfig) {
  const Files roberta = two_file_form({{"config.json", R"({"model_type": "roberta"})"}});
  const Files bert{{"vocab.txt", "[UNK]\n[CLS]\n[SEP]\na\n"}};
  for (const Files& files : {json_form(), with_segments(), gpt2_with({}), roberta, bert}) {
    const Scratch scratch;
    const auto tokenizer = load(files);
    tokenizer->save(scratch.path(), {{"model_max_length", 7}});
    EXPECT_EQ(load_tokenizer(scratch.path())->fingerprint(), tokenizer->fingerprint());
    EXPECT_EQ(read_json_object(scratch / "tokenizer_config.json").at("model_max_length"), 7);
    tokenizer->save(scratch.path(), {{"tokenizer_class", "Other"}});
    EXPECT_EQ(read_json_object(scratch / "tokenizer_config.json").at("tokenizer_class"), "Other");
  }
}

TEST(TokenizerFiles, TheGivenFilesAreSavedByteForByte) {
  Files whole = json_form(R"({"comment": "not read"})", two_file_form({}));
  whole["chat_template.jinja"] = "{{ messages }}";
  const Files bert{{"vocab.txt", "[UNK]\r\n[CLS]\r\n[SEP]\r\n"}};
  for (const Files& files : {whole, bert}) {
    const Scratch scratch;
    load(files)->save(scratch.path(), {});
    for (const auto& [name, content] : files) EXPECT_EQ(read_file(scratch / name), content) << name;
  }
  const Scratch scratch;
  load(json_form("{}", {{"tokenizer_config.json", R"({"chat_template": "x"})"}}))
      ->save(scratch.path(), {});
  EXPECT_EQ(read_json_object(scratch / "tokenizer_config.json").at("chat_template"), "x");
}

TEST(TokenizerFiles, TheOlderFilesAreSavedEvenIfOnlyATokenizerJsonWasGiven) {
  const Files roberta = two_file_form({{"config.json", R"({"model_type": "roberta"})"}});
  const Files bert{{"vocab.txt", "[UNK]\n[CLS]\n[SEP]\na\n"}};
  for (const Files& files : {roberta, bert}) {
    const Scratch first;
    const Scratch second;
    load(files)->save(first.path(), {});
    for (const auto& [name, content] : files) fs::remove(first / name);
    load_tokenizer(first.path())->save(second.path(), {});
    fs::remove(second / "tokenizer.json");
    EXPECT_EQ(load_tokenizer(second.path())->fingerprint(), load(files)->fingerprint());
  }
}

TEST(TokenizerFiles, APartThatItLacksIsRefusedByName) {
  const std::map<std::string, std::string> causes{
      {R"({"model": {"type": "Other"}})", "model: Other is not supported"},
      {R"({"model": {"dropout": 0.1}})", "model: BPE with dropout"},
      {R"({"normalizer": {"type": "Sequence", "normalizers": [{"type": "Nmt"}]}})",
       "normalizer: Nmt is not supported"},
      {R"({"pre_tokenizer": {"type": "UnicodeScripts"}})", "pre_tokenizer: UnicodeScripts is not"},
      {R"({"pre_tokenizer": {"type": "Punctuation", "behavior": "Other"}})",
       "pre_tokenizer: the behavior Other is not"},
      {R"({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "\\h+"}}})",
       R"(the pattern "\\h+": \h is not supported)"},
      {R"({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "[a&&b]"}}})",
       R"(the pattern "[a&&b]": && is not supported)"},
      {R"({"post_processor": {"type": "Other"}})", "post_processor: Other is not supported"},
      {R"({"normalizer": {"type": "NFC"}, "decoder": {"type": "CTC"}})",
       "decoder: CTC is not supported"}};
  for (const auto& [patch, cause] : causes)
    EXPECT_THAT(error_in(json_form(patch)), HasSubstr("tokenizer.json: " + cause));
  EXPECT_THAT(error_in(template_form(R"({"Sequence": {"id": "A", "type_id": 0}})")),
              HasSubstr("post_processor: only a template"));
  EXPECT_THAT(error_in(gpt2_with({{"tokenizer_config.json", R"({"tokenizer_class": "X"})"}})),
              HasSubstr(R"(tokenizer_config.json: the tokenizer_class "X" is not supported)"));
}

TEST(TokenizerFiles, DamagedFilesAreRefusedByName) {
  const std::map<std::string, std::string> causes{
      {R"({"model": null})", "not a valid tokenizer file"},
      {R"({"model": {"merges": [7]}})", "not a valid tokenizer file"},
      {R"({"model": {"merges": ["a c"]}})", R"(the merge of "a" and "c" needs a token)"},
      {R"({"model": {"vocab": {"ab": 0}}})", "the id of"},
      {R"({"model": {"vocab": {"ab": 9999999999}}})", R"(the id of "ab" is wrong)"},
      {R"({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"}}})",
       R"(the pattern "(a": missing closing parenthesis)"},
      {R"({"added_tokens": [{"id": 300, "content": "xy"}]})",
       R"(the added token "xy" has the id 300)"},
      {R"({"post_processor": {"cls": ["<s>", 300]}})", "the vocabulary has no id 300"}};
  for (const auto& [patch, cause] : causes)
    EXPECT_THAT(error_in(json_form(patch)), HasSubstr("tokenizer.json: " + cause));
  EXPECT_THAT(error_in({{"vocab.json", "{}"}}), HasSubstr("vocab.json with merges.txt"));
  EXPECT_THAT(error_in(gpt2_with({{"vocab.json", "{"}})), HasSubstr("vocab.json: not a valid"));
  EXPECT_THAT(error_in(gpt2_with({{"merges.txt", ""}})),
              HasSubstr("merges.txt: the file is empty"));
  EXPECT_THAT(error_in(gpt2_with({{"merges.txt", "a b\nabc\n"}})),
              HasSubstr("merges.txt:2: a merge is two tokens"));
}

}  // namespace
}  // namespace nlptrain::text
