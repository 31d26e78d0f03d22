#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "nlptrain/text/readable.h"
#include "nlptrain/text/sentences.h"
#include "nlptrain/text/tokenizer_files.h"
#include "nlptrain/text/wordpiece.h"
#include "support/scratch.h"

namespace nlptrain::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using ::testing::Optional;
using testing::Scratch;

WordPiece wordpiece_with(const std::string& tokens) {
  return dynamic_cast<const WordPiece&>(*load_tokenizer(
      Scratch().write("vocab.txt", replace_all("[UNK] [CLS] [SEP] " + tokens, " ", "\r\n"))));
}

std::string word_pieces(const WordPiece& tokenizer, const TokenIds& ids) {
  std::vector<std::string> tokens;
  for (const TokenId id : ids) tokens.push_back(tokenizer.token(id));
  return join(tokens, " ");
}

std::string encoded_pieces(const WordPiece& tokenizer, const std::string& text) {
  return word_pieces(tokenizer, tokenizer.encode(text));
}

TEST(WordPiece, TakesTheLongestPiecesOrGivesUpOnTheWholeWord) {
  const WordPiece tokenizer = wordpiece_with("un u ##n ##aff ##a ##able ,");
  EXPECT_EQ(encoded_pieces(tokenizer, "unaffable, unaffx"), "[CLS] un ##aff ##able , [UNK] [SEP]");
  EXPECT_EQ(encoded_pieces(tokenizer, " "), "[CLS] [SEP]");
  EXPECT_THAT(tokenizer.words_of({6, 3, 6, 8, 9}), ElementsAre("aff", "unaffable", ","));
}

TEST(WordPiece, NormalisesAsBertDoes) {
  const WordPiece tokenizer = wordpiece_with("cafe 中 文 $ —");
  EXPECT_EQ(encoded_pieces(tokenizer, "CAFÉ\u00a0cafe\u0301\tca\u200bf\ae中文$cafe—😀"),
            "[CLS] cafe cafe cafe 中 文 $ cafe — [UNK] [SEP]");
}

TEST(WordPiece, AVocabularyWithCapitalsKeepsCaseAndAccents) {
  EXPECT_EQ(encoded_pieces(wordpiece_with("Café cafe"), "Café cafe café"),
            "[CLS] Café cafe [UNK] [SEP]");
}

TEST(WordPiece, AMillionCharacterWordIsOneUnknownToken) {
  const WordPiece tokenizer = wordpiece_with("a ##a");
  EXPECT_EQ(tokenizer.encode(std::string(100, 'a')).size(), 102);
  EXPECT_EQ(encoded_pieces(tokenizer, std::string(101, 'a')), "[CLS] [UNK] [SEP]");
  EXPECT_EQ(encoded_pieces(tokenizer, std::string(1'000'000, 'a') + " a"), "[CLS] [UNK] a [SEP]");
}

TEST(WordPiece, PlainTextCannotSpellSpecialTokens) {
  const WordPiece tokenizer = wordpiece_with("a [ ] sep");
  EXPECT_EQ(encoded_pieces(tokenizer, "a[SEP]a"), "[CLS] a [SEP] a [SEP]");
  TokenIds ids;
  EXPECT_TRUE(tokenizer.append_plain("a[SEP]a", 100, ids));
  EXPECT_EQ(word_pieces(tokenizer, ids), "a [ sep ] a");
}

TEST(WordPiece, ReportsWhetherTheLimitCutTheText) {
  const WordPiece tokenizer = wordpiece_with("a ##a");
  TokenIds ids;
  EXPECT_TRUE(tokenizer.append_plain("a a ", 2, ids));
  EXPECT_FALSE(tokenizer.append_plain("aaa", 4, ids));
  EXPECT_EQ(word_pieces(tokenizer, ids), "a a a ##a");
}

TEST(WordPiece, SavedFilesLoadAsTheSameTokenizer) {
  for (const char* tokens : {"a ##b", "A ##b"}) {
    const Scratch scratch;
    const WordPiece tokenizer = wordpiece_with(tokens);
    tokenizer.save(scratch.path(), Json::object());
    EXPECT_EQ(load_tokenizer(scratch.path())->fingerprint(), tokenizer.fingerprint());
    EXPECT_EQ(load_tokenizer(scratch / "vocab.txt")->fingerprint(), tokenizer.fingerprint());
  }
  EXPECT_NE(wordpiece_with("a b").fingerprint(), wordpiece_with("b a").fingerprint());
}

TEST(WordPiece, UnusableFilesAreRefusedByName) {
  const auto error_in = [](const char* name, const char* content) {
    const Scratch scratch;
    scratch.write(name, content);
    return message_of([&] { load_tokenizer(scratch.path()); });
  };
  EXPECT_THAT(error_in("other", ""), HasSubstr("no tokenizer.json, "));
  EXPECT_THAT(error_in("vocab.txt", "a\n"), HasSubstr("vocab.txt: the vocabulary has no [UNK]"));
  EXPECT_THAT(error_in("tokenizer.json", "{"), HasSubstr("tokenizer.json: not a valid tokenizer"));
  EXPECT_THAT(error_in("tokenizer.json", R"({"model": {"type": "WordPiece"}, "normalizer": null})"),
              HasSubstr("tokenizer.json: only BERT's WordPiece"));
  const std::string deep =
      R"({"model": )" + std::string(100'000, '[') + std::string(100'000, ']') + "}";
  EXPECT_THAT(error_in("tokenizer.json", deep.c_str()), HasSubstr("nested more than 200 deep"));
}

TEST(Sentences, SplitWhereTheBarsAre) {
  for (const char* marked : {
           "It rained.|Did it?|Yes!|The end",
           "Dr. J. Smith paid $3.50 at No. 10 on Jan. 5.|He left.",
           "The U.S. Senate met in the U.S.|The House did not.",
           R"(He said "Stop."|"Why?" she asked.|(Nobody knew.)|Fine.)",
           "it rained .|`` stop . ''|mr. smith left .",
           "all in lower case.|still two sentences.",
       }) {
    EXPECT_EQ(join(split_sentences(replace_all(marked, "|", " ")), "|"), marked);
  }
  EXPECT_THAT(split_sentences("A title\n\n  and a line \n"), ElementsAre("A title", "and a line"));
  EXPECT_THAT(split_sentences("One.\u00a0Two."), ElementsAre("One.", "Two."));
  EXPECT_THAT(split_sentences(" \n"), ElementsAre());
}

TEST(Sentences, MarksAreObeyedButHtmlIsNot) {
  EXPECT_THAT(marked_sentences("<t> A. B </t> <t> c </t>"), Optional(ElementsAre("A. B", "c")));
  EXPECT_THAT(marked_sentences("a<q>b"), Optional(ElementsAre("a", "b")));
  EXPECT_FALSE(marked_sentences("he said <q>no</q>"));
}

TEST(Readable, RestoresTheSpacingThatTokenisingLost) {
  for (const char* sentence : {
           "the u.s. can't pay $1,000, or 3.5% (at 10:30).",
           R"(o'brien said "a well-known 'trick' works" -- twice!)",
           "the players' union, in 2014, 15 times: see cnn.com",
           "",
       }) {
    std::vector<std::string> words;
    for_each_bert_word(sentence, {}, [&](std::string_view word) {
      words.emplace_back(word);
      return true;
    });
    EXPECT_EQ(readable_sentence(words), sentence);
  }
}

}  // namespace
}  // namespace nlptrain::text
