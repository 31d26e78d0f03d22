#include "nlptrain/tools/sweep/ledger.h"

#include <gmock/gmock.h>

#include "nlptrain/tools/sweep/summary.h"
#include "support/scratch.h"

namespace nlptrain::sweep {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

Trial trial_of(const std::string& task, int seed, double rate = 1) {
  return Trial::describe({{"data.name", task}, {"train.lr", rate}, {"seed", seed}}, "glue", task,
                         fmt::format("{}{}{}", task, seed, rate));
}

Json results_of(double score, const char* metric = "accuracy") {
  return {{"valid", {{"examples", 5}, {metric, score}}},
          {"data", {{"valid", Json::object()}}},
          {"resume", {{"identity", {{"eval.metric", metric}}}}}};
}

Trial finished(Trial trial, double score, const char* metric = "accuracy") {
  trial.results = results_of(score, metric);
  trial.state = Trial::State::kFinished;
  return trial;
}

// Leaves what a run would, with its name for weights.
Report run(const Scratch& scratch, const Trials& trials, std::size_t index, double score) {
  const fs::path folder = trial_folder("", trials[index].name);
  for (const char* file :
       {"model/config.json", "model/model.safetensors", "checkpoints/1", "config.json"})
    scratch.write(folder / file, trials[index].name);
  scratch.write(folder / "results.json", to_document(results_of(score)));
  return {.trial = index, .results = results_of(score), .host = "node", .seconds = 2};
}

TEST(Trial, ItsNameIsReadableAndFitForAFolder) {
  const Json values = {{"model.pretrained", "https://me:hush@host/my models/b c.zip?sig=hush"},
                       {"seed", 38}};
  const Trial trial = Trial::describe(values, "glue", "RTE", "abc");
  EXPECT_EQ(trial.name, "RTE_pretrained=b-c.zip_seed=38_abc");
  EXPECT_THAT(to_line(trial.values), ::testing::Not(HasSubstr("hush")));
  EXPECT_NE(Trial::describe({{"data.train", "a/t.csv"}}, "lm", "", "1").task,
            Trial::describe({{"data.train", "b/t.csv"}}, "lm", "", "2").task);
}

TEST(Ledger, TheLongestGoesFirstAndEarlierFailuresLast) {
  const Scratch scratch;
  const Folder folder(scratch.path());
  Trials trials;
  for (const double cost : {1, 9, 5, 5, 7}) {
    trials.push_back(trial_of("RTE", static_cast<int>(trials.size())));
    trials.back().cost = cost;
  }
  trials[1].error = "out of memory";
  trials[4] = finished(trials[4], 1);
  Ledger ledger(trials, folder, Keep::kAll);
  std::vector<std::size_t> order;
  while (const auto next = ledger.next("node")) order.push_back(*next);
  EXPECT_THAT(order, ElementsAre(2, 3, 0, 1));
}

TEST(Ledger, OnlyTheBestModelIsKeptAndOfEqualsTheEarlier) {
  const Scratch scratch;
  const Folder folder(scratch.path());
  Trials trials{trial_of("RTE", 0), trial_of("RTE", 1), trial_of("RTE", 2), trial_of("RTE", 3)};
  Ledger ledger(trials, folder, Keep::kBest);
  for (const auto& [index, score, best] : {std::tuple(3, 0.5, 3), std::tuple(2, 0.7, 2),
                                           std::tuple(0, 0.6, 2), std::tuple(1, 0.7, 1)}) {
    ledger.record(run(scratch, trials, index, score));
    EXPECT_EQ(read_file(folder.best("RTE") / "model.safetensors"), trials[best].name);
    for (const Trial& trial : trials) {
      EXPECT_EQ(fs::exists(folder.of(trial) / "model"), trial.name == trials[best].name);
      EXPECT_FALSE(fs::exists(folder.of(trial) / "checkpoints"));
    }
  }
}

TEST(Ledger, TheOldBestStaysIfTheNewCannotBePutInPlace) {
  const Scratch scratch;
  const Folder folder(scratch.path());
  Trials trials{trial_of("RTE", 0), trial_of("RTE", 1)};
  Ledger ledger(trials, folder, Keep::kBest);
  ledger.record(run(scratch, trials, 0, 0.5));
  const Report better = run(scratch, trials, 1, 0.9);
  fs::remove(folder.of(trials[1]) / "config.json");
  EXPECT_ANY_THROW(ledger.record(better));
  EXPECT_EQ(read_file(folder.best("RTE") / "model.safetensors"), trials[0].name);
  for (const Trial& trial : trials)
    EXPECT_TRUE(fs::exists(folder.of(trial) / "model/model.safetensors"));
}

TEST(Folder, IsNotTakenTwiceNorFromOtherWork) {
  const Scratch scratch;
  const Folder first(scratch / "a");
  EXPECT_THAT(message_of([&] { Folder(scratch / "a"); }), HasSubstr("another job"));
  for (const std::string name : {"best/RTE/mine", "summary.json", "summary.csv", "report.html"}) {
    const Scratch other;
    other.write("sweep.log", "");
    other.write("trials/notes.txt", "");
    other.write(name, "{}");
    EXPECT_THAT(
        message_of([&] { Folder(other.path()).refuse_foreign_files({trial_of("RTE", 1)}, false); }),
        HasSubstr(name.substr(0, 8)));
  }
}

TEST(Ledger, TheBestOfAnEarlierLaunchStaysUntilItIsBeaten) {
  const Scratch scratch;
  const Folder folder(scratch.path());
  for (const auto& [seed, score, best] :
       {std::tuple(0, 0.7, 0), std::tuple(1, 0.6, 0), std::tuple(2, 0.8, 2)}) {
    Trials trials{trial_of("RTE", seed)};
    Ledger(trials, folder, Keep::kBest).record(run(scratch, trials, 0, score));
    EXPECT_EQ(read_file(folder.best("RTE") / "model.safetensors"), trial_of("RTE", best).name);
  }
}

TEST(Summary, HasEachSettingsStatisticsAndTheGlueAverage) {
  Trials trials{finished(trial_of("RTE", 1), 0.5),
                finished(trial_of("RTE", 2), 1),
                finished(trial_of("RTE", 3), 0.75),
                trial_of("RTE", 4),
                finished(trial_of("RTE", 1, 2), 0.875),
                finished(trial_of("CoLA", 1), 0.25, "matthews_correlation")};
  trials[3].state = Trial::State::kFailed;
  const Json summary = summarise(trials);
  EXPECT_EQ(summary["counts"], (Json{{"trials", 6}, {"finished", 5}, {"failed", 1}}));
  EXPECT_EQ(summary["best"]["RTE"]["trial"], trials[1].name);
  EXPECT_EQ(summary_csv(summary), R"(task,setting,split,metric,count,mean,std,median,best
RTE,train.lr=1.0,valid,accuracy,3,0.75,0.25,0.75,1.0
RTE,train.lr=1.0,valid,glue_score,3,0.75,0.25,0.75,1.0
RTE,train.lr=2.0,valid,accuracy,1,0.875,,0.875,0.875
RTE,train.lr=2.0,valid,glue_score,1,0.875,,0.875,0.875
CoLA,train.lr=1.0,valid,matthews_correlation,1,0.25,,0.25,0.25
CoLA,train.lr=1.0,valid,glue_score,1,0.25,,0.25,0.25
GLUE average,train.lr=1.0,valid,glue_score,,0.5,,0.5,0.625
GLUE average,each task's best,valid,glue_score,,0.5625,,0.5625,0.5625
)");
  EXPECT_THAT(summary_table(summary), HasSubstr("without SST-2, MRPC, STS-B, QQP, MNLI, QNLI."));
}

TEST(Summary, TheBestLossIsTheLowest) {
  const Json summary =
      summarise({finished(trial_of("RTE", 1), 2, "loss"), finished(trial_of("RTE", 2), 1, "loss")});
  EXPECT_EQ(summary["best"]["RTE"]["score"], 1);
  EXPECT_EQ(summary["groups"][0]["scores"]["valid"]["loss"]["best"], 1);
}

}  // namespace
}  // namespace nlptrain::sweep
