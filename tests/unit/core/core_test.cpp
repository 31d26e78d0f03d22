#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "nlptrain/core/hash.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/core/random.h"
#include "nlptrain/core/strings.h"
#include "support/scratch.h"

namespace nlptrain {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;
using ::testing::StartsWith;

// A change to these values makes every existing checkpoint resume on another course.
TEST(RandomKey, GivesTheValuesThatCheckpointsRelyOn) {
  EXPECT_EQ(RandomKey(0).bits(), 0xe220a8397b1dcdafULL);  // SplitMix64's first output.
  EXPECT_EQ(RandomKey(42).with(7).bits(), 0xa0d049d34a7876e7ULL);
  EXPECT_EQ(RandomKey(42).with("dropout").bits(), 0x23ff203376c5304bULL);
  EXPECT_EQ(RandomKey(42).draw(0), 0x5e0a4927U);
  EXPECT_EQ(RandomKey(42).draw(1000), 0xe863a97fU);
}

TEST(RandomKey, DependsOnTheOrderOfItsPath) {
  EXPECT_NE(RandomKey(1).with(2).with(3).bits(), RandomKey(1).with(3).with(2).bits());
  EXPECT_NE(RandomKey(1).with(2).bits(), RandomKey(2).with(1).bits());
  EXPECT_NE(RandomKey(1).with("ab").with("c").bits(), RandomKey(1).with("a").with("bc").bits());
}

TEST(RandomKey, NeighbouringKeysDrawUniformlyAndIndependently) {
  std::vector<int> cells(16);
  for (std::uint32_t i = 0; i < 160'000; ++i) {
    ++cells[RandomKey(1).with(0).draw(i) >> 30U << 2U | RandomKey(1).with(1).draw(i) >> 30U];
  }
  for (const int count : cells) EXPECT_NEAR(count, 10'000, 400);  // Four standard deviations.
}

TEST(Hasher, SeparatesFieldsAndTakesAFileAsOne) {
  EXPECT_NE(Hasher().add("ab").add("c").hex(), Hasher().add("a").add("bc").hex());
  const Scratch scratch;
  const std::string content(200'000, 'x');
  EXPECT_EQ(Hasher().add_file(scratch.write("a", content)).hex(), Hasher().add(content).hex());
}

TEST(Json, AllowsCommentsAndKeepsTheOrderOfKeys) {
  EXPECT_EQ(to_line(parse_json("{\"b\": 1, // why\n \"a\": [{\"b\": 2}]}", "f")),
            R"({"b":1,"a":[{"b":2}]})");
}

TEST(Json, ErrorsNameTheFileAndLine) {
  const auto error_in = [](const std::string& text) {
    return message_of([&] { parse_json(text, "f.json", 10); });
  };
  EXPECT_THAT(error_in("{\n\"a\": 1,\n\"b\" 2}"), StartsWith("f.json:12: not valid JSON"));
  EXPECT_THAT(error_in("1e999"), StartsWith("f.json:10: not valid JSON"));
  EXPECT_THAT(error_in(R"({"a": 1, "a": 2})"), HasSubstr("\"a\" appears twice"));
  EXPECT_THAT(error_in(std::string(100'000, '[')), HasSubstr("nested"));
}

TEST(Parallel, BlocksCoverEachItemOnce) {
  for (const std::int64_t size : {0, 1, 64, 1001}) {
    std::vector<int> visits(size);
    parallel_blocks(size, 64, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) ++visits.at(i);
    });
    EXPECT_EQ(std::ranges::count(visits, 1), size);
  }
}

TEST(Parallel, AnItemsExceptionReachesTheCaller) {
  const auto work = [](std::int64_t item) {
    if (item == 57) throw InputError("item {}", item);
  };
  EXPECT_EQ(message_of([&] { parallel_each(100, work); }), "item 57");
}

TEST(Strings, SplitKeepsEmptyPartsAndPrefixesKeepWholeCharacters) {
  EXPECT_THAT(split("a--b----", "--"), ElementsAre("a", "b", "", ""));
  EXPECT_EQ(utf8_prefix("a€b", 3), "a");
  EXPECT_EQ(utf8_prefix("a€b", 4), "a€");
}

TEST(File, FailuresNameTheFileAndTheCause) {
  const Scratch scratch;
  EXPECT_THAT(message_of([&] { read_file(scratch / "gone"); }), HasSubstr("gone: No such file"));
  EXPECT_THAT(message_of([&] { read_file(scratch.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(message_of<Error>([&] { write_file(scratch / "gone/a", "text"); }),
              HasSubstr("gone/a: cannot write: No such file"));
}

}  // namespace
}  // namespace nlptrain
