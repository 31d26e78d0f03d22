#include <gmock/gmock.h>

#include "support/rank_properties.h"

namespace nlptrain::comm {
namespace {

using testing::Draws;

// Small whole numbers, whose sums are exact in any order.
float value_of(RandomKey key, int rank, std::size_t index) {
  return static_cast<float>(key.with(rank).draw(static_cast<std::uint32_t>(index)) % 1000);
}

TEST(ShardingProperty, AnyGroupOfRanksSumsAndSharesABufferOfAnyLength) {
  testing::for_random_cases_on_all_ranks(24, [](Draws& draw) {
    constexpr std::int64_t kFloatsPerMessage = 1 << 18;
    const RandomKey colours = draw.key();
    const auto group =
        testing::world().split(static_cast<int>(colours.with(testing::world().rank()).below(2)));
    const bool fills_a_message = draw.between(0, 3) == 0;
    const std::int64_t shard =
        fills_a_message ? kFloatsPerMessage + draw.between(-1, 1) : draw.size(0, 5000);
    const RandomKey key = draw.key();

    std::vector<float> buffer(shard * group->size());
    std::vector<float> sums(buffer.size());
    for (std::size_t i = 0; i < buffer.size(); ++i) {
      buffer[i] = value_of(key, group->rank(), i);
      for (int rank = 0; rank < group->size(); ++rank) sums[i] += value_of(key, rank, i);
    }
    group->reduce_scatter(buffer);
    group->all_gather(buffer);
    EXPECT_EQ(buffer, sums);
  });
}

}  // namespace
}  // namespace nlptrain::comm
