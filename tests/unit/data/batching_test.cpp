#include <gmock/gmock.h>

#include <algorithm>

#include "nlptrain/data/packed.h"
#include "nlptrain/data/sampler.h"
#include "nlptrain/data/slicing.h"

namespace nlptrain::data {
namespace {

using ::testing::ElementsAre;
using Parts = std::vector<Indices>;

std::int64_t own_value(std::int64_t item) {
  return item;
}

Indices sorted_items(const Parts& parts) {
  Indices items;
  for (const Indices& part : parts) items.insert(items.end(), part.begin(), part.end());
  std::ranges::sort(items);
  return items;
}

// A change to these orders makes every existing checkpoint skip and repeat examples.
TEST(Sampler, ThreeEpochsHaveTheThreeOrdersThatCheckpointsRelyOn) {
  Sampler sampler(8, 8, true, RandomKey(42));
  EXPECT_THAT(sampler.plan(0).examples, ElementsAre(6, 0, 7, 1, 2, 3, 4, 5));
  EXPECT_THAT(sampler.plan(1).examples, ElementsAre(6, 3, 1, 4, 0, 2, 7, 5));
  EXPECT_THAT(sampler.plan(2).examples, ElementsAre(2, 7, 3, 0, 5, 1, 4, 6));
}

TEST(Sampler, AnyStepCanBePlannedWithoutThoseBeforeIt) {
  Sampler unbroken(10, 3, true, RandomKey(1));
  for (std::int64_t epoch = 0; epoch < 3; ++epoch) {
    Parts batches;
    for (std::int64_t step = 4 * epoch; step < 4 * (epoch + 1); ++step) {
      batches.push_back(unbroken.plan(step).examples);
      const StepPlan resumed = Sampler(10, 3, true, RandomKey(1)).plan(step);
      EXPECT_EQ(resumed.examples, batches.back());
      EXPECT_EQ(resumed.epoch, epoch);
    }
    EXPECT_EQ(sorted_items(batches), first_indices(10));
  }
}

TEST(Sampler, AnEpochEndsWithAShortBatch) {
  Sampler sampler(6, 4, false, RandomKey(1));
  EXPECT_EQ(sampler.steps_per_epoch(), 2);
  EXPECT_THAT(sampler.plan(1).examples, ElementsAre(4, 5));
  EXPECT_THAT(sampler.plan(2).examples, ElementsAre(0, 1, 2, 3));
}

TEST(Slicing, DealingBalancesCostAndNeverRepeatsAnItem) {
  EXPECT_EQ(deal_evenly({1, 2, 3, 6}, own_value, 2), (Parts{{6}, {3, 2, 1}}));
  EXPECT_EQ(deal_evenly({1, 2}, own_value, 4), (Parts{{2}, {1}, {}, {}}));
}

TEST(Slicing, SlicesKeepWithinTheBudgetUnlessOneItemExceedsIt) {
  for (const std::int64_t budget : {1, 7, 25, 189}) {
    const Parts slices = slice_within(first_indices(20), own_value, budget);
    EXPECT_EQ(sorted_items(slices), first_indices(20));
    for (const Indices& slice : slices) {
      EXPECT_FALSE(slice.empty());
      EXPECT_TRUE(slice.size() == 1 || total_cost(slice, own_value) <= budget);
    }
  }
  EXPECT_EQ(slice_within(first_indices(20), own_value, 190).size(), 1);
  EXPECT_EQ(slice_within({}, own_value, 5), Parts());
}

TEST(Slicing, BatchesGroupItemsOfSimilarCost) {
  EXPECT_EQ(batch_by_cost({1, 9, 2, 8, 3}, own_value, 2), (Parts{{9, 8}, {3, 2}, {1}}));
}

TEST(Packed, ASequencesKeysDoNotDependOnItsNeighbours) {
  const std::vector<std::int32_t> sequence{7, 8};
  Packed alone;
  alone.append(sequence, RandomKey(2));
  Packed last;
  last.append(std::vector{5}, RandomKey(1));
  last.append({}, RandomKey(3));
  last.append(sequence, RandomKey(2));
  EXPECT_THAT(last.ids, ElementsAre(5, 7, 8));
  EXPECT_THAT(last.positions, ElementsAre(0, 0, 1));
  EXPECT_THAT(last.offsets, ElementsAre(0, 1, 1, 3));
  EXPECT_EQ(last.keys.at(2).bits(), alone.keys.at(1).bits());
  EXPECT_NE(last.keys.at(2).bits(), last.keys.at(1).bits());
}

}  // namespace
}  // namespace nlptrain::data
