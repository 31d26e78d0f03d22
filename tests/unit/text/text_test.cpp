#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "nlptrain/text/bert_words.h"
#include "nlptrain/text/readable.h"
#include "nlptrain/text/sentences.h"
#include "tokenizer_folders.h"

namespace nlptrain::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Optional;
using testing::Scratch;

Tokenizer wordpiece_with(const std::string& tokens) {
  return *load({{"vocab.txt", replace_all("[UNK] [CLS] [SEP] " + tokens, " ", "\r\n")}});
}

TEST(WordPiece, TakesTheLongestPiecesOrGivesUpOnTheWholeWord) {
  const Tokenizer tokenizer = wordpiece_with("un u ##n ##aff ##a ##able ,");
  EXPECT_EQ(encoded(tokenizer, "unaffable, unaffx"), "[CLS] un ##aff ##able , [UNK] [SEP]");
  EXPECT_EQ(encoded(tokenizer, " "), "[CLS] [SEP]");
  EXPECT_EQ(tokenizer.decode({6, 3, 6, 8, 9}), "aff unaffable ,");
  EXPECT_TRUE(tokenizer.continues_word(6));
  EXPECT_FALSE(tokenizer.continues_word(3));
}

TEST(WordPiece, NormalisesAsBertDoes) {
  const Tokenizer tokenizer = wordpiece_with("cafe 中 文 $ —");
  EXPECT_EQ(encoded(tokenizer, "CAFÉ\u00a0cafe\u0301\tca\u200bf\ae中文$cafe—😀"),
            "[CLS] cafe cafe cafe 中 文 $ cafe — [UNK] [SEP]");
}

TEST(WordPiece, AVocabularyWithCapitalsKeepsCaseAndAccents) {
  EXPECT_EQ(encoded(wordpiece_with("Café cafe"), "Café cafe café"), "[CLS] Café cafe [UNK] [SEP]");
}

TEST(WordPiece, AMillionCharacterWordIsOneUnknownToken) {
  const Tokenizer tokenizer = wordpiece_with("a ##a");
  EXPECT_EQ(tokenizer.encode(std::string(100, 'a')).size(), 102);
  EXPECT_EQ(encoded(tokenizer, std::string(101, 'a')), "[CLS] [UNK] [SEP]");
  EXPECT_EQ(encoded(tokenizer, std::string(1'000'000, 'a') + " a"), "[CLS] [UNK] a [SEP]");
}

TEST(WordPiece, PlainTextCannotSpellSpecialTokens) {
  const Tokenizer tokenizer = wordpiece_with("a [ ] sep");
  EXPECT_EQ(encoded(tokenizer, "a[SEP]a"), "[CLS] a [SEP] a [SEP]");
  TokenIds ids;
  EXPECT_TRUE(tokenizer.append_plain("a[SEP]a", 100, ids));
  EXPECT_EQ(spelt(tokenizer, ids), "a [ sep ] a");
}

TEST(WordPiece, ReportsWhetherTheLimitCutTheText) {
  const Tokenizer tokenizer = wordpiece_with("a ##a");
  TokenIds ids;
  EXPECT_TRUE(tokenizer.append_plain("a a ", 2, ids));
  EXPECT_FALSE(tokenizer.append_plain("aaa", 4, ids));
  EXPECT_EQ(spelt(tokenizer, ids), "a a a ##a");
}

TEST(WordPiece, SavedFilesLoadAsTheSameTokenizer) {
  for (const char* tokens : {"a ##b", "A ##b"}) {
    const Scratch scratch;
    const Tokenizer tokenizer = wordpiece_with(tokens);
    tokenizer.save(scratch.path(), Json::object());
    EXPECT_EQ(load_tokenizer(scratch.path())->fingerprint(), tokenizer.fingerprint());
    EXPECT_EQ(load_tokenizer(scratch / "vocab.txt")->fingerprint(), tokenizer.fingerprint());
  }
  EXPECT_NE(wordpiece_with("a b").fingerprint(), wordpiece_with("b a").fingerprint());
}

TEST(WordPiece, UnusableFilesAreRefusedByName) {
  EXPECT_THAT(error_in({{"other", ""}}), HasSubstr("no tokenizer.json, "));
  EXPECT_THAT(error_in({{"vocab.txt", "a\n"}}),
              HasSubstr("vocab.txt: the vocabulary has no [UNK]"));
  EXPECT_THAT(error_in({{"tokenizer.json", "{"}}),
              HasSubstr("tokenizer.json: not a valid tokenizer"));
  EXPECT_THAT(error_in({{"tokenizer.json", R"({"model": {"type": "WordPiece"}})"}}),
              HasSubstr("key 'vocab' not found"));
  const std::string deep =
      R"({"model": )" + std::string(100'000, '[') + std::string(100'000, ']') + "}";
  EXPECT_THAT(error_in({{"tokenizer.json", deep}}), HasSubstr("nested more than 200 deep"));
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
