#include "nlptrain/data/preparation.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/records/text_reader.h"
#include "support/ranks.h"
#include "support/scratch.h"

namespace nlptrain::data {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::world;

// Each line becomes its length, its first letter and its text.
class PrepareSplit : public ::testing::Test {
 protected:
  PrepareSplit() {
    preparation_.list_files = [this] { return std::vector{input_}; };
    preparation_.read = [this](const auto& consume) {
      records::TextReader reader(input_);
      for (std::string line; reader.read_line(line) && consume(line);) {
      }
      return "";
    };
    preparation_.encode = [this](const Json& record, Counts& counts) {
      ++encoded_here_;
      const std::string line = record;
      if (line == "bad") throw InputError("cannot encode bad");
      ++counts[line.empty() ? "dropped" : "kept"];
      if (line.empty()) return std::optional<CachedExample>();
      return std::optional(
          CachedExample{{{static_cast<text::TokenId>(line.size()), line[0]}, {}}, {line}});
    };
  }

  // The root must not remove the folder while others still look at it.
  void TearDown() override { comm::sum(world(), 0); }

  void write_input(const std::string& content) {
    comm::on_root(world(), [&] { write_file(input_, content); });
  }
  PreparedSplit prepare() { return prepare_split(world(), preparation_, cache_); }
  // Over all ranks, since the last call.
  double records_encoded() { return comm::sum(world(), encoded_here_.exchange(0)); }

  // Enough for several rounds on three ranks.
  static std::string long_line(int number) {
    return std::to_string(number) + std::string(number * 7919 % 8000, '.');
  }
  static std::string long_input() {
    std::string content;
    for (int number = 0; number < kLongInputLines; ++number) content += long_line(number) + "\n";
    return content;
  }
  static constexpr int kLongInputLines = 2000;

  testing::Scratch scratch_;
  fs::path folder_ = comm::broadcast_text(world(), scratch_.path());
  fs::path input_ = folder_ / "input.txt";
  fs::path cache_ = folder_ / "cache";
  Preparation preparation_;
  std::atomic<int> encoded_here_ = 0;
};

TEST_F(PrepareSplit, EveryRankSeesTheExamplesAndTheCounts) {
  write_input("one\n\nthree\n");
  const TokenCache examples = prepare().examples;
  EXPECT_EQ(examples.size(), 2);
  EXPECT_THAT(examples.tokens(0, 1), ElementsAre(5, 't'));
  EXPECT_EQ(examples.token_count(0, 1), 2);
  EXPECT_THAT(examples.tokens(1, 1), ElementsAre());
  EXPECT_EQ(examples.text(0, 0), "one");
  EXPECT_EQ(examples.counts(), (Counts{{"dropped", 1}, {"kept", 2}}));
}

TEST_F(PrepareSplit, AnEmptyFileGivesNoExamples) {
  write_input("");
  EXPECT_EQ(prepare().examples.size(), 0);
}

TEST_F(PrepareSplit, KeepsTheOrderOverManyRoundsOnAllRanks) {
  write_input(long_input());
  const TokenCache examples = prepare().examples;
  EXPECT_GT(encoded_here_, 0);
  EXPECT_EQ(records_encoded(), kLongInputLines);
  EXPECT_EQ(examples.size(), kLongInputLines);
  int misplaced = 0;
  for (int i = 0; i < examples.size(); ++i)
    misplaced += examples.text(0, i) == long_line(i) ? 0 : 1;
  EXPECT_EQ(misplaced, 0);
}

TEST_F(PrepareSplit, TheCacheIsKeyedByContentAndRecipeButNotByName) {
  write_input("one\n");
  const std::string fingerprint = prepare().fingerprint;
  EXPECT_EQ(records_encoded(), 1);

  input_ = folder_ / "renamed.txt";
  write_input("one\n");
  EXPECT_EQ(prepare().fingerprint, fingerprint);
  EXPECT_EQ(records_encoded(), 0);

  preparation_.recipe = "another tokenizer";
  EXPECT_EQ(prepare().fingerprint, fingerprint);
  EXPECT_EQ(records_encoded(), 1);

  write_input("two\n");
  const PreparedSplit changed = prepare();
  EXPECT_NE(changed.fingerprint, fingerprint);
  EXPECT_EQ(changed.examples.text(0, 0), "two");
}

TEST_F(PrepareSplit, ADamagedCacheIsRebuilt) {
  write_input("a line to find in the cache\n");
  prepare();
  for (const bool truncate : {true, false}) {
    records_encoded();
    comm::on_root(world(), [&] {
      const fs::path file = fs::directory_iterator(cache_)->path();
      std::string bytes = read_file(file);
      bytes.at(bytes.find("line to find")) = 'm';
      write_file(file, truncate ? bytes.substr(0, bytes.size() / 2) : bytes);
    });
    EXPECT_EQ(prepare().examples.text(0, 0), "a line to find in the cache");
    EXPECT_EQ(records_encoded(), 1);
  }
}

TEST_F(PrepareSplit, ALimitTakesTheFirstRecordsAndHasItsOwnCache) {
  write_input("a\nb\nc\n");
  preparation_.limit = 2;
  EXPECT_EQ(prepare().examples.size(), 2);
  EXPECT_EQ(records_encoded(), 2);
  preparation_.limit.reset();
  EXPECT_EQ(prepare().examples.size(), 3);
}

TEST_F(PrepareSplit, TransientInputLeavesNoCache) {
  write_input("a\nb\n");
  preparation_.transient = true;
  EXPECT_EQ(prepare().examples.text(0, 1), "b");
  comm::on_root(world(), [&] { EXPECT_TRUE(fs::is_empty(cache_)); });
}

TEST_F(PrepareSplit, AnErrorInReadingStopsAllRanksAndLeavesNoCache) {
  EXPECT_THAT(message_of([&] { prepare(); }), HasSubstr("input.txt"));
  write_input(long_input() + "déjà \xff\n");
  EXPECT_THAT(message_of([&] { prepare(); }), HasSubstr("input.txt:2001: not valid UTF-8"));
  EXPECT_TRUE(fs::is_empty(cache_));
}

TEST_F(PrepareSplit, AnErrorInEncodingStopsAllRanksAndLeavesNoCache) {
  // The bad record falls to the first rank, then to the second, with more input to come.
  for (const std::size_t before : {0, 1'500'000}) {
    write_input(long_input().substr(0, before) + "\nbad\n" + long_input());
    EXPECT_THAT(message_of([&] { prepare(); }), HasSubstr("cannot encode bad"));
    EXPECT_TRUE(fs::is_empty(cache_));
  }
}

TEST_F(PrepareSplit, GoesOnFromTheBlocksOfAFailedJobOnAnyRanksAndPastADamagedOne) {
  write_input(long_input());
  const auto whole_read = preparation_.read;
  const auto alone = world().split(world().rank());
  const auto fail_midway = [&] {
    preparation_.read = [&](const auto& consume) {
      int records = 0;
      return whole_read([&](const Json& record) {
        // A block is written once a second has passed.
        if (++records == 600) std::this_thread::sleep_for(std::chrono::milliseconds(1100));
        if (records == 1500) throw Error("the node failed");
        return consume(record);
      });
    };
    comm::on_root(world(),
                  [&] { EXPECT_THROW(prepare_split(*alone, preparation_, cache_), Error); });
    preparation_.read = whole_read;
    records_encoded();
  };
  const auto expect_whole = [&] {
    const TokenCache examples = prepare().examples;
    EXPECT_EQ(examples.size(), kLongInputLines);
    EXPECT_EQ(examples.counts().at("kept"), kLongInputLines);
    for (int number = 0; number < examples.size(); ++number)
      EXPECT_EQ(examples.text(0, number), long_line(number));
    EXPECT_EQ(std::distance(fs::directory_iterator(cache_), {}), 1);
  };
  fail_midway();
  expect_whole();
  EXPECT_LE(records_encoded(), kLongInputLines - 600);

  preparation_.recipe = "another";
  comm::on_root(world(), [&] { fs::remove_all(cache_); });
  fail_midway();
  comm::on_root(world(), [&] {
    for (const fs::path& block : fs::directory_iterator(cache_)) fs::resize_file(block, 3000);
  });
  expect_whole();
  EXPECT_EQ(records_encoded(), kLongInputLines);
}

}  // namespace
}  // namespace nlptrain::data
