#include "nlptrain/tools/report/report.h"

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace nlptrain::report {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::Scratch;

TEST(Report, ALiveRunsLastLineMayBeCutAndALongCurveIsAveraged) {
  const Scratch run;
  std::string events;
  for (int step = 1; step <= 4000; ++step)
    events += fmt::format(R"({{"event":"train","step":{},"loss":{}.0,"tokens":10,"seconds":2.0}})"
                          "\n",
                          step, step % 2);
  run.write("config.json", R"({"task": "lm"})");
  run.write("metrics.jsonl", events + R"({"event":"tr)");
  const std::vector<RunRecord> runs = read_runs(run.path());
  const Curve& losses = runs.at(0).curves.at("train/loss");
  EXPECT_EQ(losses.size(), 400);
  EXPECT_EQ(losses.back().value, 0.5);
  EXPECT_EQ(runs[0].curves.at("train/throughput").back().value, 5);
  EXPECT_THAT(report_of(runs), HasSubstr("unfinished, at step 4000"));
}

TEST(Report, FlatHugeAndTinyCurvesAreDrawn) {
  for (const double value : {0.0, 1e-320, -3.0, 1.7e308}) {
    const RunRecord run{.folder = "run",
                        .curves = {{"train/loss", {{1, value}, {2, value}}},
                                   {"train/lr", {{1, value}, {2, -value}}}}};
    EXPECT_THAT(report_of({run}),
                AllOf(HasSubstr("<polyline"), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
  }
}

TEST(Report, FieldsOfTheWrongKindAreLeftOut) {
  const Scratch run;
  run.write("config.json", R"({"task": [1], "eval": 3, "data": "x"})");
  run.write(
      "results.json",
      R"({"data": {"valid": 1}, "valid": {"f1": 0.5}, "intervals": {"valid": {"f1": 7}}, "baselines": []})");
  run.write("metrics.jsonl", R"({"event": 1, "step": "x", "loss": 1.0})");
  const RunRecord record = read_run(run.path());
  EXPECT_THAT(report_of({record}), HasSubstr("0.5000"));
  EXPECT_THAT(report_of({record, record}), HasSubstr("2 runs"));
}

}  // namespace
}  // namespace nlptrain::report
