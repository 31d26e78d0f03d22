#include <gmock/gmock.h>

#include "nlptrain/io/paths.h"
#include "nlptrain/records/record_reader.h"
#include "nlptrain/records/text_reader.h"
#include "support/scratch.h"

namespace nlptrain::records {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

std::string text_of(const std::string& content) {
  return read_text(Scratch().write("in", content));
}

// Each record as "line json".
template <auto kRead>
std::vector<std::string> records_of(const std::string& content) {
  std::vector<std::string> records;
  kRead(Scratch().write("in", content),
        [&](const Json& record, const std::string& place) {
          records.push_back(place.substr(place.rfind(':') + 1) + " " + to_line(record));
          return true;
        },
        {});
  return records;
}
constexpr auto kTable = records_of<read_table_records>;
constexpr auto kJson = records_of<read_json_records>;

std::string error_of(const auto& read, const std::string& content) {
  return message_of([&] { read(content); });
}

TEST(TextReader, TakesAnyLineEndingAndDropsByteOrderMarks) {
  for (const char* content : {"a\n\nb\n", "a\n\nb", "a\r\n\r\nb\r\n", "a\r\rb\r",
                              "\ufeffa\r\n\r\nb", "\ufeffa\n\n\ufeffb\n"}) {
    EXPECT_EQ(text_of(content), "a\n\nb\n");
  }
  EXPECT_EQ(text_of(""), "");
}

TEST(TextReader, AStrayCarriageReturnDoesNotShiftLines) {
  EXPECT_EQ(text_of("a\rb\nc\n"), "a\rb\nc\n");
  const std::string long_first_line = "a\rb\rc" + std::string(200'000, 'x') + "\nd\n";
  EXPECT_TRUE(text_of(long_first_line) == long_first_line);
}

TEST(TextReader, LinesAndCharactersMayStraddleBlocks) {
  std::string line;
  for (int i = 0; i < 100'000; ++i) line += "€";
  EXPECT_TRUE(text_of(line + "\r\nend") == line + "\nend\n");
  EXPECT_TRUE(text_of(line + "\rend\r") == line + "\nend\n");
}

TEST(TextReader, AByteOrderMarkGivesTheEncoding) {
  for (const std::string& content :
       {"\xff\xfeh\0\xe9\0\r\0\n\0\xac\x20"s, "\xfe\xff\0h\0\xe9\0\n\x20\xac"s,
        "\xff\xfe\0\0h\0\0\0\xe9\0\0\0\n\0\0\0\xac\x20\0\0"s}) {
    EXPECT_EQ(text_of(content), "hé\n€\n");
  }
}

TEST(TextReader, SurrogatePairsMayStraddleBlocks) {
  std::string utf16 = "\xff\xfe";
  std::string utf8;
  for (int i = 0; i < 50'000; ++i) {
    utf16 += "\x3d\xd8\x00\xde"s;
    utf8 += "\U0001f600";
  }
  EXPECT_TRUE(text_of(utf16) == utf8 + "\n");
}

TEST(TextReader, AnUnclearEncodingIsRefusedWithTheSettingThatSettlesIt) {
  const std::string russian = "ok\n\xef\xf0\xe8\xe2\xe5\xf2\n";
  const std::string far_apart = std::string(3'000'000, 'a') + "\ncaf\xe9\n";
  for (const auto& [content, message] : std::vector<std::pair<std::string, std::string>>{
           {russian, "/in:2: not valid UTF-8"},
           {"caf\xe9\ncafé\n", "/in:1: not valid UTF-8"},
           {"\ufeff\ncaf\xe9\n", "/in:2: not valid UTF-8"},
           {far_apart, "/in:2: not valid UTF-8"},
           {"\n\nundefined \x81", "often windows-1252"},
           {"one\rtwo\rcaf\xe9", "/in:3: not valid UTF-8"},
           {"cut \xe2\x82", "/in:1: not valid UTF-8"},
           {"h\0i\0\n\0"s, "utf-16le"},
           {"\xff\xfe\n\0cut"s, "/in:2: not valid UTF-16LE"}}) {
    EXPECT_THAT(error_of(text_of, content), AllOf(HasSubstr(message), HasSubstr("data.encoding")));
  }
  const Scratch scratch;
  std::string line;
  TextReader reader(scratch.write("in", russian), "windows-1251");
  ASSERT_TRUE(reader.read_line(line) && reader.read_line(line));
  EXPECT_EQ(line, "привет");
  // iconv holds back the last letter, to which an accent could still be joined.
  TextReader unended(scratch.write("in", "xin ch\xe0o"), "windows-1258");
  ASSERT_TRUE(unended.read_line(line));
  EXPECT_EQ(line, "xin chào");
  EXPECT_THAT(message_of([] { require_encoding("ascii//IGNORE"); }), HasSubstr("expected auto or"));
}

TEST(TextReader, OtherKindsOfFileAreRefused) {
  EXPECT_THAT(error_of(text_of, "PK\3\4"), HasSubstr("compressed"));
  EXPECT_THAT(error_of(text_of, "\x1f\x8b\x08"), HasSubstr("/in: the gzip file is cut short"));
}

TEST(TableRecords, QuotedFieldsHoldSeparatorsQuotesAndLines) {
  EXPECT_THAT(kTable("\ufeffa,b\r\n\"x, \"\"y\"\"\",\"one\r\ntwo\"\r\n\r\n5\" disk,\r\n"),
              ElementsAre(R"(2 {"a":"x, \"y\"","b":"one\ntwo"})", R"(5 {"a":"5\" disk","b":""})"));
}

TEST(TableRecords, RowsMayEndInCarriageReturnsWhileCellsHoldLineFeeds) {
  EXPECT_THAT(kTable("a,b\r1,\"one\ntwo\"\r"), ElementsAre(R"(2 {"a":"1","b":"one\ntwo"})"));
}

TEST(TableRecords, TheHeaderDecidesTheSeparator) {
  EXPECT_THAT(kTable("a\tb\n1,2\t3\n"), ElementsAre(R"(2 {"a":"1,2","b":"3"})"));
  EXPECT_THAT(kTable("a;b\n1,2;3\n"), ElementsAre(R"(2 {"a":"1,2","b":"3"})"));
}

TEST(TableRecords, MalformedRowsNameTheLineWhereTheyBegin) {
  EXPECT_THAT(error_of(kTable, "a,b\n1,2\n1,2,3\n"), HasSubstr("/in:3: the row has 3 fields"));
  EXPECT_THAT(error_of(kTable, "a,b\n1\n"), HasSubstr("/in:2: the row has 1 fields"));
  EXPECT_THAT(error_of(kTable, "a,b\n1,\"2\n3,4\n"), HasSubstr("/in:2: a quote is never closed"));
  EXPECT_THAT(error_of(kTable, "a,b\n\"1\" x,2\n"), HasSubstr("/in:2: text follows a closing"));
  EXPECT_THAT(error_of(kTable, "a,a\n"), HasSubstr("/in:1: two columns are named"));
}

TEST(JsonRecords, ReadsLinesOrOneArray) {
  EXPECT_THAT(kJson("{\"a\":1}\r\n\n{\"a\":2}"), ElementsAre(R"(1 {"a":1})", R"(3 {"a":2})"));
  EXPECT_THAT(kJson("\ufeff [\n{\"a\":\"}\\\"\\\\\"},\n{\"a\":\n{}}]\n"),
              ElementsAre(R"(2 {"a":"}\"\\"})", R"(3 {"a":{}})"));
  EXPECT_THAT(kJson("[]"), ElementsAre());
}

TEST(JsonRecords, MalformedRecordsNameTheirLine) {
  EXPECT_THAT(error_of(kJson, "{}\n{\"a\":\n"), HasSubstr("/in:2: not valid JSON"));
  EXPECT_THAT(error_of(kJson, "{}\n7\n"), HasSubstr("/in:2: expected a JSON object"));
  EXPECT_THAT(error_of(kJson, "[{},\n{\n\"a\":x}]"), HasSubstr("/in:3: not valid JSON"));
  EXPECT_THAT(error_of(kJson, "[{},\n{\"a\":"), HasSubstr("/in:2: the file ends inside"));
  EXPECT_THAT(error_of(kJson, "[{},\n{}"), HasSubstr("/in:2: expected an object or the end"));
  EXPECT_THAT(error_of(kJson, "[{}]\n[{}]"), HasSubstr("/in:2: text after the end"));
}

TEST(Paths, AFolderOrAGlobWouldTakeInWhatIsWrittenThereLater) {
  const Scratch scratch;
  scratch.write("data/a.jsonl", "");
  for (const auto& [pattern, file, takes] : std::vector<std::tuple<std::string, std::string, bool>>{
           {"data", "data/run/metrics.jsonl", true},
           {"data/", "data/run/metrics.jsonl", true},
           {"data/*", "data/run/metrics.jsonl", true},
           {"d*/", "data/run/metrics.jsonl", true},
           {"data/*.jsonl", "data/metrics.jsonl", true},
           {"data/*.jsonl", "data/run/metrics.jsonl", false},
           {"data", "data/.run/metrics.jsonl", false},
           {"data", "data2/metrics.jsonl", false},
           {"data/a.jsonl", "data/metrics.jsonl", false}}) {
    EXPECT_EQ(io::would_take_in(scratch / pattern, scratch / file), takes)
        << pattern << " " << file;
  }
}

TEST(Paths, FoldersAndGlobsGiveSortedFilesWithoutHiddenOnes) {
  const Scratch scratch;
  for (const char* name : {"b.story", "a/z.STORY", "._b.story", ".git/c.story", "notes.md"}) {
    scratch.write(name, "");
  }
  EXPECT_THAT(io::expand_path(scratch.path(), {{".story"}, {".md"}}),
              ElementsAre(scratch / "a/z.STORY", scratch / "b.story"));
  scratch.write("README.txt", "");
  EXPECT_THAT(message_of([&] { io::expand_path(scratch.path(), {.read = {".story"}}); }),
              HasSubstr("1 file(s), such as notes.md, are in no format"));
  EXPECT_THAT(io::expand_path(scratch / "*.md", {.read = {".story"}}),
              ElementsAre(scratch / "notes.md"));
  EXPECT_THAT(message_of([&] { io::expand_path(scratch / "*.csv", {}); }),
              HasSubstr("*.csv: no such"));
  EXPECT_THAT(message_of([&] { io::expand_path(scratch.path(), {.read = {".csv"}}); }),
              HasSubstr("no file ending in .csv"));
}

}  // namespace
}  // namespace nlptrain::records
