#include <gmock/gmock.h>
#include <unistd.h>

#include <array>

#include "nlptrain/core/strings.h"
#include "nlptrain/records/record_reader.h"
#include "support/scratch.h"

namespace nlptrain::records {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

using Rows = std::vector<std::string>;

// Each record's values, joined by "|".
Rows rows_at(const fs::path& path, const RecordOptions& options) {
  Rows rows;
  const auto keep = [&](const Json& record, const std::string&) {
    Rows values;
    for (const Json& value : record) values.push_back(value);
    rows.push_back(join(values, "|"));
    return true;
  };
  (path.extension() == ".jsonl" ? read_json_records : read_table_records)(path, keep, options);
  return rows;
}

Rows rows_of(const std::string& content, const RecordOptions& options = {},
             const char* name = "in.tsv") {
  return rows_at(Scratch().write(name, content), options);
}

Rows rows_from_pipe(const std::string& content, const RecordOptions& options = {}) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  const Descriptor reading_end(ends[0]);
  EXPECT_EQ(::write(Descriptor(ends[1]).get(), content.data(), content.size()),
            std::ssize(content));
  return rows_at(fmt::format("/dev/fd/{}", ends[0]), options);
}

RecordOptions with_quoting(Quoting quoting) {
  RecordOptions options;
  options.dialect.quoting = quoting;
  return options;
}

RecordOptions with_header(const std::vector<std::string>& header) {
  RecordOptions options;
  options.header = header;
  return options;
}

RecordOptions noting_errors(std::vector<std::string>& errors) {
  RecordOptions options;
  options.dialect.encoding = "utf-8";
  options.on_bad_row = [&errors](const InputError& error) { errors.emplace_back(error.what()); };
  return options;
}

TEST(AutoQuoting, BareQuotesAreText) {
  EXPECT_THAT(rows_of("a\tb\n\"never closed\t1\nnext\t0\n"),
              ElementsAre("\"never closed|1", "next|0"));
  EXPECT_THAT(rows_of("a\tb\n\" Yes , \" he said\t1\n"), ElementsAre("\" Yes , \" he said|1"));
  EXPECT_THAT(rows_of("a\tb\n\"whole\"\t1\n5\" disk\t0\n"),
              ElementsAre("\"whole\"|1", "5\" disk|0"));
  EXPECT_THAT(rows_of("a\tb\n\"one\ttwo\"\n"), ElementsAre("\"one|two\""));
}

TEST(AutoQuoting, BareQuotesThatPairUpDoNotMergeRows) {
  EXPECT_THAT(rows_of("a\tb\n\"opens\t1\nbetween\t0\ncloses\"\t1\n"),
              ElementsAre("\"opens|1", "between|0", "closes\"|1"));
  EXPECT_THAT(message_of([] { rows_of("a\tb\n5\" disk\t0\n\"opens\t1\nragged\ncloses\"\t1\n"); }),
              HasSubstr("in.tsv:4: the row has 1 fields"));
}

TEST(AutoQuoting, AWritersQuotesAreRemoved) {
  EXPECT_THAT(rows_of("a\tb\n\"\"\"Yes,\"\" he said\"\t1\n"), ElementsAre("\"Yes,\" he said|1"));
  EXPECT_THAT(rows_of("a\tb\n\"one\ntwo\"\t1\nnext\t0\n"), ElementsAre("one\ntwo|1", "next|0"));
  EXPECT_THAT(rows_of("a\tb\n\"one\ttwo\"\t1\n"), ElementsAre("one\ttwo|1"));
  EXPECT_THAT(rows_of("\ufeff\"a\"\t\"b\"\n\"all\"\t\"1\"\n"), ElementsAre("all|1"));
  EXPECT_THAT(rows_of("a\tb\r\n\"one, two\"\t1\r\n0\t\"x\ny\"\r\n"),
              ElementsAre("one, two|1", "0|x\ny"));
}

TEST(AutoQuoting, AWritersFileThatIsCutShortIsNotTakenForBare) {
  EXPECT_THAT(message_of([] { rows_of("a\tb\n1\t\"a \"\"b\"\"\"\n0\t\"cut"); }),
              HasSubstr("in.tsv:3: a quote is never closed"));
}

TEST(AutoQuoting, APipeIsReadAsQuotedUnlessThatMayMergeRows) {
  EXPECT_THAT(rows_from_pipe("a\tb\n\"one\ntwo\"\t1\n"), ElementsAre("one\ntwo|1"));
  const std::string paired = "a\tb\n\"opens\t1\ncloses\"\t0\n";
  EXPECT_THAT(message_of([&] { rows_from_pipe(paired); }),
              HasSubstr(":2: a quote joins the lines up to 3"));
  EXPECT_THAT(rows_from_pipe(paired, with_quoting(Quoting::kNone)),
              ElementsAre("\"opens|1", "closes\"|0"));
}

TEST(GivenQuoting, OverridesTheGuess) {
  EXPECT_THAT(rows_of("a\tb\n\"x\"\t1\n", with_quoting(Quoting::kNone)), ElementsAre("\"x\"|1"));
  EXPECT_THAT(rows_of("a\tb\n\"x\t1\ny\"\t0\n", with_quoting(Quoting::kCsv)),
              ElementsAre("x\t1\ny|0"));
}

TEST(GivenHeader, TheFirstLineIsData) {
  const RecordOptions options = with_header({"a", "b"});
  EXPECT_THAT(rows_of("1\tone, two, three\n0\t\"four\n", options),
              ElementsAre("1|one, two, three", "0|\"four"));
  EXPECT_THAT(rows_of("1;x, y, z\n", options, "in.csv"), ElementsAre("1|x, y, z"));
  EXPECT_THAT(rows_of("one, two\n", with_header({"a"})), ElementsAre("one, two"));
  EXPECT_THAT(message_of([&] { rows_of("1\t2\t3\n", options); }),
              HasSubstr("in.tsv:1: the row has 3 fields, and the header (as given) has 2"));
  EXPECT_THAT(message_of([] { rows_of("1\t2\n", with_header({"a", "a"})); }),
              HasSubstr("in.tsv: two columns are named \"a\""));
}

TEST(GivenSeparator, OverridesTheGuess) {
  RecordOptions options;
  options.dialect.separator = ';';
  EXPECT_THAT(rows_of("a,b,c;d\n1,2,3;4\n", options, "in.csv"), ElementsAre("1,2,3|4"));
}

RecordOptions text_and_label() {
  return {.known_columns = {"text", "label"}};
}

TEST(TableStart, TitlesBlankRowsAndSeparatorLinesAreLeftOut) {
  for (const char* start : {"sep=;\n", "\ufeff\"sep=;\"\r\n", "\n;\n", "Tickets, March 2026\n\n",
                            "Text\nExported;today\n;\n", "sep=;\nA title;\n"}) {
    const std::string content = std::string(start) + " TEXT ;Label\nx, y;1\n;\nz;0\n";
    EXPECT_THAT(rows_of(content, text_and_label(), "in.csv"), ElementsAre("x, y|1", "z|0"))
        << start;
    EXPECT_THAT(rows_from_pipe(content, text_and_label()), ElementsAre("x, y|1", "z|0")) << start;
  }
  EXPECT_THAT(rows_of("Tickets, March\nid,text\n1,x\n", text_and_label(), "in.csv"),
              ElementsAre("1|x"));
  EXPECT_THAT(rows_of("A title\ntext\nx\n", text_and_label(), "in.csv"), ElementsAre("x"));
}

TEST(TableStart, ASpaceAfterTheSeparatorIsTextUnlessTheHeaderHasOneToo) {
  EXPECT_THAT(rows_of("a, b\nx, y\nx, \" y\"\nx,y\n", {}, "in.csv"),
              ElementsAre("x|y", "x| y", "x|y"));
  EXPECT_THAT(rows_of("a,b\nx, y\n", {}, "in.csv"), ElementsAre("x| y"));
}

TEST(TableStart, DataIsNeverTakenForTheHeader) {
  EXPECT_THAT(rows_of("body,kind\nx,text\ny,image\n", text_and_label(), "in.csv"),
              ElementsAre("x|text", "y|image"));
  EXPECT_THAT(rows_of("text\tid\nthe text, label, text, and so on\t1\n", text_and_label()),
              ElementsAre("the text, label, text, and so on|1"));
  EXPECT_THAT(rows_of("\"two\nlines\",text,label\n1,x,y\n", text_and_label(), "in.csv"),
              ElementsAre("1|x|y"));
}

TEST(TableStart, KnownNamesDecideTheSeparatorAndLinesKeepTheirNumbers) {
  EXPECT_THAT(rows_of("text;label;a, b, c, d\nx;1;y\n", text_and_label(), "in.csv"),
              ElementsAre("x|1|y"));
  EXPECT_THAT(rows_of("text|label\nx,y|1\n", text_and_label(), "in.csv"), ElementsAre("x,y|1"));
  EXPECT_THAT(message_of([] { rows_of("Title\n\ntext,label\nx\n", text_and_label(), "in.csv"); }),
              HasSubstr("in.csv:4: the row has 1 fields, and the header (/"));
}

TEST(OnBadRow, TakesEachBadRowOfATableAndReadingGoesOn) {
  std::vector<std::string> errors;
  EXPECT_THAT(rows_of("a,b\n1\nok,1\n\"x\" y,3\nok,4\n", noting_errors(errors), "in.csv"),
              ElementsAre("ok|1", "ok|4"));
  EXPECT_THAT(errors, ElementsAre(HasSubstr("in.csv:2: the row has 1 fields"),
                                  HasSubstr("in.csv:4: text follows a closing quote")));
}

TEST(OnBadRow, TakesEachBadJsonLineAndReadingGoesOn) {
  std::vector<std::string> errors;
  EXPECT_THAT(rows_of("{\"a\":\n7\n{\"a\":\"ok\"}\n", noting_errors(errors), "in.jsonl"),
              ElementsAre("ok"));
  EXPECT_THAT(errors, ElementsAre(HasSubstr("in.jsonl:1: not valid JSON"),
                                  HasSubstr("in.jsonl:2: expected a JSON object")));
}

TEST(OnBadRow, AWrongEncodingIsNoBadRow) {
  std::vector<std::string> errors;
  EXPECT_THAT(message_of([&] {
                rows_of(
                    "a,b\nok,1\n\xa3"
                    "5,2\n",
                    noting_errors(errors), "in.csv");
              }),
              HasSubstr("in.csv:3: not valid"));
}

TEST(OnBadRow, TakesABadObjectOfAnArray) {
  std::vector<std::string> errors;
  EXPECT_THAT(rows_of("[{\"a\": x},\n{\"a\": \"ok\"}]", noting_errors(errors), "in.jsonl"),
              ElementsAre("ok"));
  EXPECT_THAT(errors, ElementsAre(HasSubstr("in.jsonl:1: not valid JSON")));
}

TEST(OnBadRow, AQuoteThatRunsOverOtherRowsIsStillThrown) {
  std::vector<std::string> errors;
  const auto error_of = [&](const std::string& content) {
    return message_of([&] { rows_of(content, noting_errors(errors), "in.csv"); });
  };
  EXPECT_THAT(error_of("a,b\n\"x,1\nok,2\n"), HasSubstr("in.csv:2: a quote is never closed"));
  EXPECT_THAT(error_of("a,b\n\"x,1\nok,2\n\"y\",3\n"), HasSubstr("(the row runs to line 4)"));
  EXPECT_THAT(errors, ElementsAre());
}

}  // namespace
}  // namespace nlptrain::records
