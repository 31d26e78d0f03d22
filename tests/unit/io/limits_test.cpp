#include "nlptrain/io/limits.h"

#include <gmock/gmock.h>

#include "nlptrain/records/record_reader.h"
#include "support/scratch.h"

namespace nlptrain::io {
namespace {

using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

std::string table_error(const std::string& content) {
  return message_of([&] {
    records::read_table_records(Scratch().write("in.csv", content),
                                [](const Json&, const std::string&) { return true; });
  });
}

TEST(Limits, OnATablesHeaderAndRows) {
  EXPECT_THAT(table_error(std::string(kLongestHeaderBytes + 1, 'a') + "\n"),
              HasSubstr("in.csv:1: the header is longer than 1 MiB"));
  EXPECT_THAT(table_error("a,b\nx" + std::string(kMostColumns, ',') + "\n"),
              HasSubstr("in.csv:2: the row has more than 10000 fields"));
}

TEST(Limits, OnJson) {
  EXPECT_THAT(message_of([] { parse_json(std::string(1'000'000, '['), "in"); }),
              HasSubstr("in:1: JSON nested more than 200 deep"));
  std::string wide = "{";
  for (int key = 0; key <= 50'000; ++key) wide += fmt::format("\"{}\":0,", key);
  EXPECT_THAT(message_of([&] { parse_json(wide, "in"); }),
              HasSubstr("in:1: a JSON object with more than 50000 keys"));
}

}  // namespace
}  // namespace nlptrain::io
