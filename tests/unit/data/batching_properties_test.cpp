#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "nlptrain/data/packed.h"
#include "nlptrain/data/sampler.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/data/windows.h"
#include "support/properties.h"

namespace nlptrain::data {
namespace {

using testing::Draws;
using testing::for_random_cases;

constexpr int kCases = 200;
constexpr std::int64_t kBeyond32Bits = std::int64_t{1} << 40U;

Indices sorted_union(const std::vector<Indices>& parts) {
  Indices all;
  for (const Indices& part : parts) all.insert(all.end(), part.begin(), part.end());
  std::ranges::sort(all);
  return all;
}

// A step's examples, in no order, with costs whose sum may need more than 32 bits.
struct Work {
  explicit Work(Draws& draw) : costs(draw.size(0, 60)) {
    const std::int64_t unit = draw.coin() ? 1 : kBeyond32Bits;
    const std::int64_t longest = draw.size(1, 512);
    for (std::int64_t& one : costs) one = unit * draw.between(1, longest);
    dearest = unit * longest;
    items = first_indices(std::ssize(costs));
    const RandomKey order = draw.key();
    std::ranges::sort(items, {}, [&](std::int64_t item) { return order.with(item).bits(); });
  }

  [[nodiscard]] Cost cost() const {
    return [this](std::int64_t item) { return costs.at(item); };
  }
  [[nodiscard]] Indices all() const { return first_indices(std::ssize(items)); }

  std::vector<std::int64_t> costs;
  std::int64_t dearest = 0;  // No item costs more.
  Indices items;
};

TEST(SamplerProperty, AnyEpochHasEachExampleOnceAndOnlyItsLastBatchIsShort) {
  for_random_cases(kCases, [](Draws& draw) {
    const std::int64_t examples = draw.size(1, 300);
    const std::int64_t batch_size = draw.size(1, 100);
    const bool shuffles = draw.coin();
    const std::int64_t epoch = draw.size(0, draw.coin() ? 3 : kBeyond32Bits);
    Sampler sampler(examples, batch_size, shuffles, draw.key());
    Indices seen;
    for (std::int64_t step = 0; step < sampler.steps_per_epoch(); ++step) {
      const StepPlan plan = sampler.plan(epoch * sampler.steps_per_epoch() + step);
      ASSERT_EQ(plan.epoch, epoch);
      ASSERT_FALSE(plan.examples.empty());
      ASSERT_EQ(std::ssize(plan.examples), std::min(batch_size, examples - std::ssize(seen)));
      seen.insert(seen.end(), plan.examples.begin(), plan.examples.end());
    }
    EXPECT_EQ(shuffles ? sorted_union({seen}) : seen, first_indices(examples));
  });
}

TEST(SamplerProperty, APlanDoesNotDependOnWhatWasPlannedBefore) {
  for_random_cases(kCases, [](Draws& draw) {
    const std::int64_t examples = draw.size(1, 100);
    const Sampler fresh(examples, draw.size(1, 40), /*shuffle=*/true, draw.key());
    Sampler used = fresh;
    for (int visit = 0; visit < 8; ++visit) {
      const std::int64_t step = draw.between(0, 3 * fresh.steps_per_epoch());
      ASSERT_EQ(used.plan(step).examples, Sampler(fresh).plan(step).examples);
    }
  });
}

TEST(SamplerProperty, TheOrderChangesWithTheEpochAndTheKeyButNotTheBatchSize) {
  for_random_cases(kCases, [](Draws& draw) {
    // Two orders of 20 agree by chance once in 10^18.
    const std::int64_t examples = draw.between(20, 60);
    const RandomKey key = draw.key();
    Sampler whole(examples, examples, /*shuffle=*/true, key);
    const Indices order = whole.plan(0).examples;
    EXPECT_NE(whole.plan(draw.coin() ? 1 : std::int64_t{1} << 32U).examples, order);
    EXPECT_NE(Sampler(examples, examples, true, draw.key()).plan(0).examples, order);
    const std::int64_t batch_size = draw.between(1, examples);
    EXPECT_EQ(Sampler(examples, batch_size, true, key).plan(0).examples,
              Indices(order.begin(), order.begin() + batch_size));
  });
}

TEST(SlicingProperty, RanksGetEachItemOnceAndLoadsWithinOneItemOfEachOther) {
  for_random_cases(kCases, [](Draws& draw) {
    const Work work(draw);
    const std::int64_t ranks = draw.size(1, 70);
    const std::vector<Indices> shares = deal_evenly(work.items, work.cost(), ranks);
    ASSERT_EQ(std::ssize(shares), ranks);
    EXPECT_EQ(sorted_union(shares), work.all());
    EXPECT_EQ(deal_evenly(work.all(), work.cost(), ranks), shares) << "the order given mattered";
    std::set<std::int64_t> loads;
    for (const Indices& share : shares) loads.insert(total_cost(share, work.cost()));
    EXPECT_LE(*loads.rbegin() - *loads.begin(), work.dearest);
  });
}

TEST(SlicingProperty, SlicesHaveEachItemOnceAndOnlyALoneItemExceedsTheBudget) {
  for_random_cases(kCases, [](Draws& draw) {
    const Work work(draw);
    const std::int64_t budget = draw.size(1, 40 * work.dearest);
    const std::vector<Indices> slices = slice_within(work.items, work.cost(), budget);
    EXPECT_EQ(sorted_union(slices), work.all());
    for (const Indices& slice : slices) {
      ASSERT_FALSE(slice.empty());
      ASSERT_TRUE(slice.size() == 1 || total_cost(slice, work.cost()) <= budget);
    }
    const bool fits_whole = total_cost(work.items, work.cost()) <= budget;
    EXPECT_TRUE(!fits_whole || slices.size() <= 1);
  });
}

TEST(SlicingProperty, BatchesAreFullButForTheLastAndGoFromDearToCheap) {
  for_random_cases(kCases, [](Draws& draw) {
    const Work work(draw);
    const std::int64_t size = draw.size(1, 70);
    const std::vector<Indices> batches = batch_by_cost(work.items, work.cost(), size);
    EXPECT_EQ(sorted_union(batches), work.all());
    std::vector<std::int64_t> costs;
    for (const Indices& batch : batches) {
      ASSERT_EQ(std::ssize(batch), std::min(size, std::ssize(work.items) - std::ssize(costs)));
      std::ranges::transform(batch, std::back_inserter(costs), work.cost());
    }
    EXPECT_TRUE(std::ranges::is_sorted(costs, std::greater()));
  });
}

TEST(PackingProperty, EachSequenceComesBackWithItsOwnPositionsAndKeys) {
  for_random_cases(kCases, [](Draws& draw) {
    const bool has_dropout = draw.coin();
    const RandomKey key = draw.key();
    std::vector<std::vector<std::int32_t>> sequences(draw.size(0, 20));
    Packed packed;
    for (std::size_t s = 0; s < sequences.size(); ++s) {
      sequences[s].resize(draw.size(1, 40));
      for (std::int32_t& id : sequences[s]) id = static_cast<std::int32_t>(draw.between(0, 99'999));
      packed.append(sequences[s], has_dropout ? std::optional(key.with(s)) : std::nullopt);
    }

    ASSERT_EQ(packed.sequences(), std::ssize(sequences));
    ASSERT_EQ(std::ssize(packed.ids), packed.tokens());
    ASSERT_EQ(std::ssize(packed.keys), has_dropout ? packed.tokens() : 0);
    for (std::int64_t s = 0; s < packed.sequences(); ++s) {
      ASSERT_EQ(packed.length(s), std::ssize(sequences[s]));
      for (std::int64_t position = 0; position < packed.length(s); ++position) {
        const std::int64_t row = packed.offsets[s] + position;
        ASSERT_EQ(packed.ids.at(row), sequences[s][position]);
        ASSERT_EQ(packed.positions.at(row), position);
        ASSERT_TRUE(!has_dropout || packed.keys[row].bits() == key.with(s).with(position).bits());
      }
    }
  });
}

TEST(WindowsProperty, NewTokensTileAStreamOfAnyLength) {
  for_random_cases(kCases, [](Draws& draw) {
    const std::int64_t length = draw.size(1, 1024);
    const Windows windows{.tokens = draw.size(1, draw.coin() ? 3 * length : kBeyond32Bits),
                          .length = length,
                          .stride = draw.between(1, length)};
    const std::int64_t last = windows.count() - 1;
    EXPECT_EQ(windows.at(0).first_new, 0);
    EXPECT_EQ(windows.at(last).end, windows.tokens);
    for (const std::int64_t index : {std::int64_t{0}, draw.between(0, last), last}) {
      const Window window = windows.at(index);
      ASSERT_LE(window.begin, window.first_new);
      ASSERT_LT(window.first_new, window.end);
      ASSERT_LE(window.end - window.begin, length);
      ASSERT_TRUE(index == 0 || windows.at(index - 1).end == window.first_new);
    }
  });
}

TEST(SamplerProperty, StepsSizedByCostHaveEachExampleOnceAndCostAboutTheBudget) {
  testing::for_random_cases(200, [](Draws& draw) {
    std::vector<std::int64_t> costs(draw.size(1, 300));
    for (std::int64_t& cost : costs) cost = draw.size(1, 60);
    const Cost cost = [&](std::int64_t example) { return costs[example]; };
    const Indices all = first_indices(std::ssize(costs));
    const Budget budget{draw.size(1, 1000), cost};
    const RandomKey key = draw.key();
    Sampler sampler(std::ssize(costs), budget, /*shuffle=*/true, key);
    const std::int64_t steps = sampler.steps_per_epoch();
    EXPECT_LT((steps - 1) * budget.per_step, total_cost(all, cost));

    for (std::int64_t epoch = 0; epoch < 2; ++epoch) {
      Indices seen;
      for (std::int64_t step = epoch * steps; step < (epoch + 1) * steps; ++step) {
        const StepPlan plan = sampler.plan(step);
        EXPECT_EQ(plan.epoch, epoch);
        EXPECT_FALSE(plan.examples.empty());
        EXPECT_LE(total_cost(plan.examples, cost), budget.per_step + std::ranges::max(costs));
        seen.insert(seen.end(), plan.examples.begin(), plan.examples.end());
      }
      std::ranges::sort(seen);
      EXPECT_EQ(seen, all);
    }
    const std::int64_t step = draw.between(0, 3 * steps);
    EXPECT_EQ(Sampler(std::ssize(costs), budget, /*shuffle=*/true, key).plan(step).examples,
              sampler.plan(step).examples);
  });
}

TEST(SamplerProperty, MixedSourcesGetTheirSharesAndRepeatNothingEarly) {
  testing::for_random_cases(100, [](testing::Draws& draw) {
    std::vector<Source> sources(draw.between(2, 4));
    std::int64_t total = 0;
    double weights = 0;
    for (Source& source : sources) {
      source = {draw.size(1, 60), static_cast<double>(draw.between(1, 9))};
      total += source.examples;
      weights += source.weight;
    }
    Sampler sampler(total, draw.between(1, 9), draw.coin(), draw.key());
    sampler.mix(sources);
    Indices seen(total);
    constexpr std::int64_t kEpochs = 3;
    for (std::int64_t step = 0; step < kEpochs * sampler.steps_per_epoch(); ++step) {
      for (const std::int64_t example : sampler.plan(step).examples) ++seen.at(example);
    }
    std::span rest(seen);
    for (const Source& source : sources) {
      const std::span own = rest.first(source.examples);
      rest = rest.subspan(own.size());
      EXPECT_LE(std::ranges::max(own) - std::ranges::min(own), 1);
      EXPECT_NEAR(std::accumulate(own.begin(), own.end(), 0.0) / kEpochs,
                  source.weight / weights * static_cast<double>(total),
                  static_cast<double>(sources.size()));
    }
  });
}

}  // namespace
}  // namespace nlptrain::data
