#include "nlptrain/data/articles.h"

#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "support/scratch.h"

namespace nlptrain::data {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;
using Lines = std::vector<std::string>;

// Each article as "sentence|sentence > sentence|sentence".
Lines read(const SplitSource& split, const ArticleColumns& columns = {}, std::size_t limit = 100) {
  Lines articles;
  const PairFormat format = article_format(
      columns, columns.summary.empty() ? Role::Need::kOptional : Role::Need::kAnswer);
  read_pairs(list_pair_files(split, format), format, {}, [&](const TextPair& article) {
    articles.push_back(join(body_sentences(article.source), "|") + " > " +
                       join(summary_sentences(article.target), "|"));
    return articles.size() < limit;
  });
  return articles;
}

Lines read_one(const char* name, const char* content, const ArticleColumns& columns = {}) {
  return read({Scratch().write(name, content)}, columns);
}

Lines read_aligned(const char* source, const char* target) {
  const Scratch scratch;
  return read({scratch.write("a.source", source), scratch.write("a.target", target)});
}

TEST(Articles, EveryFormatGivesTheSameSentences) {
  const Lines expected{"It rained.|We left. > Rain fell|All left"};
  EXPECT_EQ(read_one("a.story",
                     "\ufeffIt rained. We left.\r\n\r\n@highlight\r\n\r\nRain\r\nfell\r\n\r\n"
                     "@highlight\r\n\r\nAll left"),
            expected);
  EXPECT_EQ(read_one("a.jsonl",
                     R"({"article": "It rained. We left.", "highlights": "Rain fell\nAll left"})"),
            expected);
  EXPECT_EQ(
      read_one("a.CSV", "id,Article,Highlights\n1,It rained. We left.,\"Rain fell\nAll left\""),
      expected);
  EXPECT_EQ(read_one("presumm.json", R"([{"src": [["It", "rained."], ["We", "left."]],
                                          "tgt": [["Rain", "fell"], ["All", "left"]]}])"),
            expected);
  EXPECT_EQ(read_aligned("It rained. We left.\n", "<t> Rain fell </t> <t> All left </t>"),
            expected);
}

TEST(Articles, AFolderIsReadInNameOrderUntilTheConsumerStops) {
  const Scratch scratch;
  scratch.write("b.story", "second");
  scratch.write("a.story", "first");
  scratch.write("c.story", "never read \xff");
  EXPECT_THAT(read({scratch.path()}, {}, 2), ElementsAre("first > ", "second > "));
}

TEST(Articles, EmptyOnesKeepTheirPlace) {
  EXPECT_THAT(read_one("a.txt", "a\n\nc\n"), ElementsAre("a > ", " > ", "c > "));
  EXPECT_THAT(read_one("a.jsonl", R"({"article": null})"), ElementsAre(" > "));
  EXPECT_THAT(read_aligned("a\n\nc\n\n\n", "x\ny\n\n"), ElementsAre("a > x", " > y", "c > "));
}

TEST(Articles, AlignedFilesMustHaveAsManyLines) {
  EXPECT_THAT(message_of([] { read_aligned("a\nb\nc\n", "x\ny\n"); }),
              ::testing::ContainsRegex("a.source has 3 lines but .*a.target has 2"));
  EXPECT_THAT(message_of([] { read_aligned("", "x\n"); }), HasSubstr("a.source has 0 lines"));
}

TEST(Articles, ColumnsCanBeNamedAndAMissingOneListsThosePresent) {
  const char* table = "body,gist\na,x\n";
  EXPECT_THAT(read_one("a.csv", table, {"body", "gist"}), ElementsAre("a > x"));
  EXPECT_THAT(message_of([&] { read_one("a.csv", table); }),
              HasSubstr("a.csv:2: no column \"article\" among: body, gist"));
  EXPECT_THAT(message_of([&] { read_one("a.csv", table, {"body", "title"}); }),
              HasSubstr("data.summary_column"));
  EXPECT_THAT(message_of([] { read_one("a.jsonl", "\n{\"article\": 7}"); }),
              HasSubstr("a.jsonl:2: \"article\" must be text"));
}

}  // namespace
}  // namespace nlptrain::data
