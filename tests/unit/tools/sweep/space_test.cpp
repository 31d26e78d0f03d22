#include "nlptrain/tools/sweep/space.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "support/scratch.h"

namespace nlptrain::sweep {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

std::vector<Json> points(const char* grid, const char* random = "null",
                         std::optional<std::int64_t> draws = {}, std::int64_t seed = 0) {
  return points_of(
      {.grid = Json::parse(grid), .random = Json::parse(random), .draws = draws, .seed = seed},
      [](const std::string& key) { return key == "whole"; });
}

double share_below(const std::vector<Json>& drawn, const char* key, double bound) {
  const auto count =
      std::ranges::count_if(drawn, [&](const Json& one) { return one[key] < bound; });
  return static_cast<double>(count) / static_cast<double>(drawn.size());
}

TEST(Space, TheGridsLastKeyVariesFastest) {
  EXPECT_EQ(Json(points(R"({"data": {"name": ["a", "b"]}, "seed": [1, 2]})")), Json::parse(R"([
    {"data.name": "a", "seed": 1}, {"data.name": "a", "seed": 2},
    {"data.name": "b", "seed": 1}, {"data.name": "b", "seed": 2}])"));
}

TEST(Space, AnObjectTiesKeysTogether) {
  EXPECT_EQ(Json(points(R"({"train": [{"lr": 1, "epochs": 2}, {"lr": 3}]})")),
            Json::parse(R"([{"train.lr": 1, "train.epochs": 2}, {"train.lr": 3}])"));
}

TEST(Space, DrawsFollowTheirDistributions) {
  const std::vector<Json> drawn =
      points("null", R"({"even": {"uniform": [2, 4]}, "log": {"log_uniform": [1e-6, "1e-2"]},
                         "whole": {"uniform": [1, 3]}, "pick": {"choice": [10, 20]}})",
             2000);
  constexpr double kFourDeviations = 0.045;
  EXPECT_NEAR(share_below(drawn, "even", 2.5), 0.25, kFourDeviations);
  EXPECT_NEAR(share_below(drawn, "log", 1e-5), 0.25, kFourDeviations);
  EXPECT_NEAR(share_below(drawn, "whole", 3), 2.0 / 3, kFourDeviations);
  EXPECT_NEAR(share_below(drawn, "pick", 20), 0.5, kFourDeviations);
  std::set<std::string> wholes;
  for (const Json& one : drawn) {
    EXPECT_TRUE(one["even"] >= 2 && one["even"] <= 4 && one["log"] >= 1e-6 && one["log"] <= 1e-2);
    wholes.insert(to_line(one["whole"]));
  }
  EXPECT_THAT(wholes, ElementsAre("1", "2", "3"));
}

TEST(Space, MoreDrawsOrKeysLeaveTheEarlierOnes) {
  const char* one_key = R"({"a": {"uniform": [0, 1]}})";
  const std::vector<Json> few = points("null", one_key, 3);
  const std::vector<Json> more =
      points(R"({"seed": [1, 2]})", R"({"b": {"choice": [1, 2]}, "a": {"uniform": [0, 1]}})", 5);
  ASSERT_EQ(more.size(), 10);
  for (std::size_t i = 0; i < 2 * few.size(); ++i) EXPECT_EQ(more[i]["a"], few[i / 2]["a"]);
  EXPECT_NE(points("null", one_key, 3, 1), few);
}

TEST(Space, MistakesNameTheKey) {
  for (const auto& [grid, random, message] : std::vector<std::array<const char*, 3>>{
           {"null", "null", "sweep.grid: missing"},
           {R"({"seed": 3})", "null", "sweep.grid: seed: expected a list of values, got 3"},
           {R"({"seed": []})", "null", "sweep.grid: seed: expected a list"},
           {R"({"a": [1]})", R"({"a": {"choice": [1]}})", "a is swept twice"},
           {"null", R"({"a": [1, 2]})", R"(sweep.random: a: expected {"uniform")"},
           {"null", R"({"a": {"uniform": [2, 1]}})", "expected [lowest, highest]"},
           {"null", R"({"a": {"uniform": [1, "x"]}})", "expected [lowest, highest]"},
           {"null", R"({"a": {"choice": []}})", "expected a list"},
           {"null", R"({"a": {"log_uniform": [0, 1]}})", "expected bounds above 0"},
           {"null", R"({"whole": {"uniform": [0, 1.5]}})", "expected whole numbers"}}) {
    const auto draws = Json::parse(random).is_null() ? std::nullopt : std::optional(2);
    EXPECT_THAT(message_of([&, axes = grid, ranges = random] { points(axes, ranges, draws); }),
                HasSubstr(message));
  }
  EXPECT_THAT(message_of([] { points("null", R"({"a": {"choice": [1]}})"); }),
              HasSubstr("sweep.draws: missing"));
}

}  // namespace
}  // namespace nlptrain::sweep
