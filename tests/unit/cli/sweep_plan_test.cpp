#include "nlptrain/cli/sweep_plan.h"

#include <gmock/gmock.h>

#include "nlptrain/cli/config_file.h"
#include "support/scratch.h"

namespace nlptrain::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

SweepPlan plan_of(const char* grid, const Json& flags = Json::object()) {
  const Json file = {{"task", "glue"},
                     {"model.pretrained", "bert"},
                     {"data", {{"dir", "glue_data"}, {"name", "RTE"}}},
                     {"sweep", {{"grid", Json::parse(grid)}}}};
  return SweepPlan::make({"c.json", file}, {"", flags});
}

std::string name_with(const Json& flags) {
  return plan_of(R"({"seed": [38]})", flags).trials.at(0).name;
}

TEST(SweepPlan, TheShippedOneIsEightTasksByTenSeeds) {
  const fs::path file = fs::path(NLPTRAIN_SOURCE_DIR) / "configs" / "glue-sweep.json";
  const SweepPlan plan = SweepPlan::make({"", read_config_file(file)}, {"", Json::object()});
  ASSERT_EQ(plan.trials.size(), 80);
  EXPECT_EQ(plan.batches.size(), 8);
  EXPECT_EQ(plan.values.front()["seed"], 38);
  EXPECT_EQ(plan.values.back()["seed"], 47);
}

TEST(SweepPlan, ANameChangesOnlyWithWhatChangesTheResult) {
  const std::string name = name_with(Json::object());
  EXPECT_THAT(name, ::testing::MatchesRegex("RTE_seed=38_[0-9a-f]{10}"));
  EXPECT_EQ(name_with({{"threads", "3"}, {"output_dir", "x"}, {"train.log_every", "7"}}), name);
  EXPECT_EQ(name_with({{"train.lr", "2e-5"}}), name);
  EXPECT_NE(name_with({{"train.lr", "3e-5"}}), name);
  EXPECT_NE(name_with({{"model.pretrained", "other"}}), name);
}

TEST(SweepPlan, TrialsThatLoadTheSameAreOneBatch) {
  EXPECT_THAT(plan_of(R"({"train.lr": [1, 2], "data.max_length": [8, 9]})").batches,
              ElementsAre(ElementsAre(0, 2), ElementsAre(1, 3)));
}

TEST(SweepPlan, AFlagFixesASweptKeyAndRepeatsAreOne) {
  const char* grid = R"({"data.name": ["mrpc", "MRPC", "cola"], "seed": [1, 2]})";
  EXPECT_EQ(plan_of(grid).trials.size(), 4);
  const SweepPlan plan = plan_of(grid, {{"data.name", "sts_b"}});
  ASSERT_EQ(plan.trials.size(), 2);
  EXPECT_EQ(plan.trials.back().values, (Json{{"data.name", "STS-B"}, {"seed", 2}}));
}

TEST(SweepPlan, AnyTrialsMistakeIsFoundBeforehand) {
  EXPECT_THAT(message_of([] { plan_of(R"({"train.learning_rate": [1]})"); }),
              HasSubstr("did you mean train.lr?"));
  EXPECT_THAT(message_of([] { plan_of(R"({"train.batch_size": [8, 0]})"); }),
              HasSubstr("train.batch_size: expected a whole number of at least 1"));
  EXPECT_THAT(message_of([] { plan_of(R"({"output_dir": ["a"]})"); }),
              HasSubstr("cannot be swept"));
}

}  // namespace
}  // namespace nlptrain::cli
