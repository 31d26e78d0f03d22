#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/thread_layout.h"
#include "support/ranks.h"
#include "support/scratch.h"

namespace nlptrain::comm {
namespace {

using testing::message_of;
using ::testing::StartsWith;
using testing::world;

TEST(Communicator, ReduceScatterThenAllGatherGivesEveryRankTheSum) {
  const int ranks = world().size();
  // The longest shard travels in several pieces, the last of them short.
  for (const std::size_t shard : {0, 1, 600'001}) {
    std::vector<float> buffer(shard * ranks);
    std::vector<float> expected(buffer.size());
    for (std::size_t i = 0; i < buffer.size(); ++i) {
      for (int rank = 0; rank < ranks; ++rank) {
        const auto value = static_cast<float>(i % 1009 * (rank + 1));
        if (rank == world().rank()) buffer[i] = value;
        expected[i] += value;
      }
    }
    world().reduce_scatter(buffer);
    world().all_gather(buffer);
    EXPECT_TRUE(buffer == expected) << "shards of " << shard;
  }
}

TEST(Communicator, ExchangeIsInRankOrder) {
  std::vector<double> expected;
  for (int rank = 0; rank < world().size(); ++rank) {
    expected.insert(expected.end(), {1.0 * rank, 0.5 + rank});
  }
  EXPECT_EQ(world().exchange(std::vector{1.0 * world().rank(), 0.5 + world().rank()}), expected);
  EXPECT_EQ(sum(world(), 2), 2 * world().size());
}

TEST(Communicator, ScatterAndGatherCarryMessagesOfAnyLength) {
  std::vector<std::string> messages{"root", "", std::string(1'000'000, '\0') + "end"};
  messages.resize(world().size());
  const auto on_root_only = world().is_root() ? messages : std::vector<std::string>();
  const std::string own = world().scatter(on_root_only);
  EXPECT_TRUE(own == messages[world().rank()]);
  EXPECT_TRUE(world().gather(own) == on_root_only);
  EXPECT_TRUE(broadcast_text(world(), own, world().size() - 1) == messages.back());
}

TEST(Communicator, ASplitGroupHasItsOwnRootAndCollectives) {
  const int colour = world().rank() % 2;
  const auto group = world().split(colour);
  EXPECT_EQ(group->rank(), world().rank() / 2);
  EXPECT_EQ(sum(*group, 1), (world().size() + 1 - colour) / 2);
  EXPECT_EQ(from_root(*group, [] { return std::to_string(world().rank()); }),
            std::to_string(colour));
  EXPECT_EQ(world().split_by_node()->size(), world().size());
}

TEST(Agreement, OneRanksBadInputIsThrownOnAllAndNamesTheRank) {
  const int last = world().size() - 1;
  const auto work = [&] {
    if (world().rank() == last) throw InputError("a.txt:3: bad");
  };
  EXPECT_THAT(message_of([&] { on_all(world(), work); }),
              StartsWith(last == 0 ? "a.txt:3: bad" : fmt::format("a.txt:3: bad (rank {}", last)));
}

TEST(Agreement, TheLowestFailingRankDecidesTheMessageAndItsKind) {
  try {
    on_all(world(), [] {
      if (world().is_root()) throw std::runtime_error("disk full");
      throw InputError("bad input");
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "disk full");
    EXPECT_EQ(dynamic_cast<const InputError*>(&error), nullptr);
  }
}

TEST(Agreement, OnRootRunsOnce) {
  int calls = 0;
  on_root(world(), [&] { ++calls; });
  EXPECT_EQ(calls, world().is_root() ? 1 : 0);
}

TEST(ThreadLayout, RanksShareTheCoresThatTheirMasksShare) {
  const CoreSet six{0, 1, 2, 3, 4, 5};
  EXPECT_EQ(fair_thread_count({six}, 0), 6);
  EXPECT_EQ(fair_thread_count({six, six, six}, 2), 2);
  EXPECT_EQ(fair_thread_count({six, six, six, six}, 0), 1);
  EXPECT_EQ(fair_thread_count({{0}, {1, 2, 3}}, 1), 3);
  EXPECT_EQ(fair_thread_count({{0}, {0}, {0}}, 1), 1);
}

TEST(ThreadLayout, ARequestedCountWins) {
  const ThreadLayout layout = plan_threads(world(), 5);
  EXPECT_EQ(layout.threads, 5);
  EXPECT_EQ(layout.ranks_on_node, world().size());
}

}  // namespace
}  // namespace nlptrain::comm
