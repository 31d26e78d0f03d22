#include <gmock/gmock.h>

#include "nlptrain/core/progress.h"
#include "nlptrain/telemetry/console.h"
#include "nlptrain/telemetry/metrics_log.h"
#include "support/scratch.h"

namespace nlptrain::telemetry {
namespace {

using ::testing::HasSubstr;
using testing::Scratch;

TEST(MetricsLog, ResumingDropsTheStepsThatWillBeRepeated) {
  const Scratch scratch;
  {
    MetricsLog killed(scratch.path(), 0);
    for (const int step : {1, 2, 3}) killed.record("train", step, {{"loss", 9}});
  }
  MetricsLog resumed(scratch.path(), 2);
  resumed.record("train", 2, {{"loss", 5}});
  EXPECT_EQ(read_file(scratch / "metrics.jsonl"),
            "{\"event\":\"train\",\"step\":1,\"loss\":9}\n"
            "{\"event\":\"train\",\"step\":2,\"loss\":5}\n");
}

TEST(MetricsLog, ResumingDropsATornLastLine) {
  for (const std::string& torn :
       {std::string(R"({"event":"train","st)"), std::string("{\"ev"), std::string(9, '\0')}) {
    const Scratch scratch;
    const fs::path file = scratch.write("metrics.jsonl", "{\"step\":1}\n" + torn);
    const MetricsLog resumed(scratch.path(), 10);
    EXPECT_EQ(read_file(file), "{\"step\":1}\n");
  }
}

TEST(MetricsLog, DamageCostsNoOtherLine) {
  const std::string kept = "\x01\x01\n{\"step\":1}\n{\"step\":\"x\"}\n{\"step\":92}\n{\"step\":3}";
  for (const std::string later : {"", "\n", "\n{\"step\":10}\n{\"step\":11}\n"}) {
    const Scratch scratch;
    const fs::path file = scratch.write("metrics.jsonl", kept + later);
    const MetricsLog resumed(scratch.path(), 10);
    EXPECT_EQ(read_file(file), kept + "\n");
  }
}

TEST(MetricsLog, NestedNumbersBecomeCurves) {
  const Scratch scratch;
  MetricsLog(scratch.path(), 0).record("valid", 1, {{"lead3", {{"rouge1", 0.5}}}});
  EXPECT_THAT(read_file(fs::directory_iterator(scratch / "tensorboard")->path()),
              HasSubstr("valid/lead3/rouge1"));
}

TEST(Console, DurationsHaveTheirTwoLargestUnits) {
  EXPECT_EQ(describe_duration(0.2), "0s");
  EXPECT_EQ(describe_duration(59.7), "1m 0s");
  EXPECT_EQ(describe_duration(12'010), "3h 20m");
  EXPECT_EQ(describe_duration(180'000), "2d 2h");
}

TEST(Console, ScoresNest) {
  EXPECT_EQ(describe_scores({{"examples", 7}, {"loss", 3.21}, {"lead3", {{"rouge1", 0.3}}}}),
            "examples 7, loss 3.2100, lead3 (rouge1 0.3000)");
}

}  // namespace
}  // namespace nlptrain::telemetry
