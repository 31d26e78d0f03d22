#include "nlptrain/core/pages.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <span>
#include <vector>

#include "nlptrain/core/random.h"

namespace nlptrain {
namespace {

TEST(BlockPool, ReusesTheTightestGapAndJoinsNeighbours) {
  BlockPool pool(1 << 20);
  std::vector<void*> blocks;
  for (const std::size_t bytes : {5000, 100, 2000, 100, 3000, 100})
    blocks.push_back(pool.take(bytes));
  for (const int index : {0, 2, 4}) EXPECT_TRUE(pool.give_back(blocks[index]));
  EXPECT_EQ(pool.take(2000), blocks[2]);
  pool.give_back(blocks[2]);
  pool.give_back(blocks[3]);
  pool.give_back(blocks[1]);
  const void* joined = pool.take(10'000);
  EXPECT_TRUE(joined >= blocks[4] && joined < blocks[0]);
}

TEST(BlockPool, RefusesOthersBlocksAndImpossibleSizes) {
  BlockPool pool(1 << 20);
  int other = 0;
  EXPECT_FALSE(pool.give_back(&other));
  EXPECT_FALSE(pool.give_back(nullptr));
  EXPECT_THROW((void)pool.take(std::size_t{1} << 62U), std::bad_alloc);
  EXPECT_THROW((void)pool.take(~std::size_t{0}), std::bad_alloc);
}

TEST(BlockPool, LiveBlocksAreAlignedAndNeverOverlap) {
  constexpr std::size_t kGrowth = 1 << 13;
  BlockPool pool(kGrowth);
  std::vector<std::span<char>> live(40);
  for (std::uint64_t turn = 0; turn < 2000; ++turn) {
    const auto slot = static_cast<char>(RandomKey(turn).below(live.size()));
    std::span<char>& block = live[slot];
    ASSERT_EQ(std::ranges::count(block, slot), std::ssize(block)) << "turn " << turn;
    EXPECT_EQ(pool.give_back(block.data()), block.data() != nullptr);
    const std::size_t bytes = RandomKey(turn).with("size").below(kGrowth + 1000);
    block = {static_cast<char*>(pool.take(bytes)), bytes};
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block.data()) % BlockPool::kAlignment, 0);
    std::ranges::fill(block, slot);
  }
}

}  // namespace
}  // namespace nlptrain
