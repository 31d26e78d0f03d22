#include "nlptrain/data/labelled_texts.h"

#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "support/scratch.h"

namespace nlptrain::data {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

TextLayout one_text() {
  return {.texts = {"data.text", {{"text"}}},
          .label = Role::of("data.label", "label", {}, Role::Need::kOptional)};
}

TextLayout two_texts() {
  return {.texts = {"", {{"a", "b"}}}, .label = Role::of("", "label", {}, Role::Need::kOptional)};
}

// Each row as "first|second=label", and each bad one as its message.
std::vector<std::string> rows_of(const std::string& name, const std::string& content,
                                 const TextLayout& layout, bool needs_labels = true) {
  const testing::Scratch folder;
  std::vector<std::string> rows;
  read_labelled_texts({.sources = {folder.write(name, content)}}, layout,
                      {.row =
                           [&](const LabelledText& row) {
                             rows.push_back(join(row.texts, "|") + "=" + to_line(row.label));
                             return true;
                           },
                       .bad_row = [&](const InputError& error) { rows.emplace_back(error.what()); },
                       .needs_labels = needs_labels});
  return rows;
}

TEST(LabelledTexts, EveryFormatGivesTheSameRows) {
  for (const auto& [name, content] : std::vector<std::pair<std::string, std::string>>{
           {"a.csv", "\xef\xbb\xbf Label ,TEXT\r\nx,\"one, \"\"two\"\"\"\r\ny,3"},
           {"a.tsv", "text\tlabel\none, \"two\"\tx\n3\ty\n"},
           {"a.txt", "text\tlabel\none, \"two\"\tx\n3\ty\n"},
           {"a.jsonl", R"({"text": "one, \"two\"", "label": "x"})"
                       "\n"
                       R"({"label": "y", "text": 3})"},
           {"a.dat", R"([{"text": "one, \"two\"", "label": "x"}, {"text": "3", "label": "y"}])"}}) {
    EXPECT_THAT(rows_of(name, content, one_text()), ElementsAre(R"(one, "two"="x")", R"(3="y")"))
        << name;
  }
}

TEST(LabelledTexts, AMissingColumnIsAnErrorThatNoOptionSkips) {
  EXPECT_THAT(
      message_of([] { rows_of("a.csv", "body,label\nx,1\n", one_text()); }),
      HasSubstr(R"(a.csv:1: no column "text" among: body, label; data.text names another)"));
  EXPECT_THAT(message_of([] { rows_of("a.csv", "text,class\nx,1\n", one_text()); }),
              HasSubstr(R"(a.csv:1: no column "label" among: text, class; data.label)"));
  EXPECT_THAT(message_of([] { rows_of("a.jsonl", "\n{\"a\": \"x\"}", two_texts()); }),
              HasSubstr(R"(a.jsonl:2: no column "b" among: a)"));
}

TEST(LabelledTexts, ABadRowIsReportedAndReadingGoesOn) {
  const std::string lines = R"({"text": "a", "label": 1}
{"label": 1}
{"text": ["b"], "label": 1}
{"text": "c"}
{"text": null, "label": " "}
)";
  EXPECT_THAT(rows_of("a.jsonl", lines, one_text()),
              ElementsAre("a=1", HasSubstr("a.jsonl:2: no column \"text\""),
                          HasSubstr("a.jsonl:3: \"text\" must be text"),
                          HasSubstr("a.jsonl:4: no column \"label\""), "=null"));
}

TEST(LabelledTexts, AnImpliedHeaderServesOnlyAFileWithoutOne) {
  TextLayout layout = one_text();
  layout.implied_header = {"source", "label", "text"};
  EXPECT_THAT(rows_of("a.tsv", "s\t1\tone, two, three\n", layout),
              ElementsAre(R"(one, two, three="1")"));
  EXPECT_THAT(rows_of("a.tsv", "index\ttext\n0\tone\n", layout, false), ElementsAre("one=null"));
}

TEST(LabelledTexts, PlainLinesKeepTheirPlaces) {
  EXPECT_THAT(rows_of("a.txt", "text\n\n[sic] a\tb\n", one_text(), false),
              ElementsAre("text=null", "=null", "[sic] a\tb=null"));
  EXPECT_THAT(rows_of("a.txt", "x\ty\n\nz\n", two_texts(), false),
              ElementsAre("x|y=null", "|=null", HasSubstr("a.txt:3: expected two texts")));
  EXPECT_THAT(rows_of("a.txt", "Text, then more\n", one_text(), false),
              ElementsAre("Text, then more=null"));
  EXPECT_THAT(rows_of("a.txt", "b,a\nx,y\n", two_texts(), false), ElementsAre("y|x=null"));
}

}  // namespace
}  // namespace nlptrain::data
