// Signals and deadlines.

#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "system/survival/live_job.h"
#include "system/survival/stalled_hub.h"

namespace nlptrain::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Far above what a stop takes on a busy machine, and far below what the interrupted work would.
constexpr double kPromptSeconds = 20;

void expect_nothing_lost(const fs::path& folder, const std::string& log, const std::string& cause) {
  const int step = newest_checkpoint(folder);
  EXPECT_EQ(occurrences(log, fmt::format("stopped by {} at step {};", cause, step)), 1) << log;
  EXPECT_EQ(curve(folder, "train", "step").back(), step);
  EXPECT_FALSE(fs::exists(folder / "results.json"));
  EXPECT_THAT(partial_files(folder), IsEmpty());
}

std::string stop_promptly(LiveJob& job, int rank, int signal) {
  job.signal(rank, signal);
  const Stopwatch watch;
  std::string log = job.wait(kStopped);
  EXPECT_LT(watch.seconds(), kPromptSeconds);
  return log;
}

TEST(Stopping, EverySignalSavesOneStepAndTheRunEndsAsIfUnbroken) {
  const Scratch folder;
  const Flags flags{{"train.save_every", "0"}, {"eval.every", "100"}};
  const Words arguments = tiny_run(folder.path(), endless(flags));
  for (const auto& [rank, signal, name] : {std::tuple(kLauncher, SIGUSR1, "SIGUSR1"),
                                           {1, SIGTERM, "SIGTERM"},
                                           {0, SIGINT, "SIGINT"}}) {
    const int earlier = newest_checkpoint(folder.path());
    LiveJob job(arguments);
    job.wait_for(fmt::format("step {}/", earlier + 3));
    expect_nothing_lost(folder.path(), stop_promptly(job, rank, signal), name);
  }
  // mpirun kills the ranks a quarter of a second after passing this on, saved or not.
  LiveJob terminated(arguments);
  terminated.wait_for(" left\n");
  terminated.signal(kLauncher, SIGTERM);
  EXPECT_NE(terminated.wait().status, 0);
  expect_to_end_as_if_unbroken(folder.path(), flags);
}

// A checkpoint taken while the next step is queued would hold that step's weights.
TEST(Stopping, ASimulatedGpuFinishesTheStepThatItHasBegun) {
  ::setenv("NLPTRAIN_SIMULATED_GPU", "1", /*replace=*/0);
  const Launch launch{.ranks = 2, .with_gpus = true};
  const Flags flags{{"device", "cuda"},        {"precision", "fp32"},
                    {"data.limit", "2"},       {"generate.max_length", "2"},
                    {"train.save_every", "0"}, {"train.save_interval", "0.2"},
                    {"eval.every", "1000000"}, {"train.keep_checkpoints", "0"}};
  const Scratch scratch;
  const fs::path folder = scratch / "run";
  LiveJob job(tiny_run(folder, endless(flags)), launch);
  job.wait_for("saved the checkpoint");
  const int by_the_clock = newest_checkpoint(folder);
  expect_nothing_lost(folder, stop_promptly(job, 1, SIGUSR1), "SIGUSR1");
  expect_to_end_as_if_unbroken(folder, flags, launch);

  Flags shorter = flags;
  shorter["train.max_steps"] = std::to_string(by_the_clock);
  run(tiny_run(scratch / "shorter", shorter), launch);
  const std::string file = fmt::format("checkpoints/step-{:08}.h5", by_the_clock);
  EXPECT_EQ(digests_in(folder / file), digests_in(scratch / "shorter" / file));
}

TEST(Stopping, ASignalWhileACheckpointIsWrittenLosesNeitherItNorLaterSteps) {
  const Scratch folder;
  LiveJob job(tiny_run(folder.path(), endless({{"train.keep_checkpoints", "0"}})));
  job.freeze_while_saving(folder.path());
  const int being_saved = newest_checkpoint(folder.path()) + 10;
  job.signal(0, SIGUSR1);
  expect_nothing_lost(folder.path(), stop_promptly(job, 0, SIGCONT), "SIGUSR1");
  EXPECT_TRUE(fs::exists(folder / fmt::format("checkpoints/step-{:08}.h5", being_saved)));
}

TEST(Stopping, BeamSearchIsInterruptedAndItsValidationDoneAgain) {
  const Scratch folder;
  // One batch, so rank 1 has nothing to do, and must tell the root.
  LiveJob job(tiny_run(folder.path(), long_winded({{"eval.batch_size", "7"}})));
  job.wait_for("step 20/");
  job.outlive(0.3);
  const std::string log = stop_promptly(job, 1, SIGUSR1);
  expect_nothing_lost(folder.path(), log, "SIGUSR1");
  EXPECT_EQ(newest_checkpoint(folder.path()), 20);
  EXPECT_THAT(curve(folder.path(), "valid", "step"), IsEmpty());

  // What a job leaves that is killed between doing that validation and saving again.
  OutputFile(folder / "metrics.jsonl", OutputFile::Mode::kAppend)
      .write("{\"event\":\"valid\",\"step\":20}\n");
  run(tiny_run(folder.path()), {.ranks = 2});
  expect_same_ending(folder.path(), unbroken_run().folder);
}

TEST(Stopping, TheFinalTestIsInterruptedAndDoneAgain) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  fs::remove(folder / "results.json");
  fs::remove_all(folder / "predictions");
  const auto checkpoints = snapshot_of(folder / "checkpoints");
  LiveJob job(tiny_run(folder, long_winded()));
  job.wait_for("parameters for");
  expect_nothing_lost(folder, stop_promptly(job, kLauncher, SIGUSR1), "SIGUSR1");
  EXPECT_EQ(snapshot_of(folder / "checkpoints"), checkpoints);
  EXPECT_FALSE(fs::exists(folder / "predictions"));
  run(tiny_run(folder), {.ranks = 2});
  expect_same_ending(folder, unbroken_run().folder);
}

TEST(Stopping, TokenisingIsInterruptedAndLeavesNothing) {
  const Scratch scratch;
  const std::string rows = read_file(sample() / "train.jsonl");
  OutputFile corpus(scratch / "corpus.jsonl");
  for (std::size_t bytes = 0; bytes < 50'000'000; bytes += rows.size()) corpus.write(rows);
  LiveJob job(tiny_run(scratch / "run", {{"data.train", scratch / "corpus.jsonl"},
                                         {"cache_dir", scratch / "cache"}}));
  job.wait_until([&] { return !partial_files(scratch / "cache").empty(); });
  const std::string log = stop_promptly(job, 1, SIGUSR1);
  EXPECT_EQ(occurrences(log, "stopped by SIGUSR1 during start-up"), 1) << log;
  EXPECT_THAT(partial_files(scratch / "cache"), IsEmpty());
  EXPECT_FALSE(fs::exists(scratch / "run"));
}

TEST(Stopping, AStalledDownloadTripsNoWatchdogAndIsInterrupted) {
  const Scratch scratch;
  const StalledHub hub;
  Flags flags = StalledHub::flags();
  flags["rank_timeout"] = "2";
  LiveJob job(tiny_run(scratch / "run", flags), hub.launch());
  job.wait_until([&] { return hub.has_caller(); });
  job.outlive(1);  // And the stop comes three seconds later.
  const std::string log = stop_promptly(job, 1, SIGUSR1);
  EXPECT_EQ(occurrences(log, "stopped by SIGUSR1 during start-up"), 1) << log;
  EXPECT_THAT(log, Not(HasSubstr("not answered")));
  EXPECT_FALSE(fs::exists(scratch / "run"));
}

TEST(Stopping, DeadlinesStopTheRunAndAreNoPartOfItsIdentity) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  // On a busy machine a deadline may pass during start-up, which loses nothing either.
  const auto expect_stop = [&](const Flags& flags, const Words& variables, const char* cause) {
    const Stopwatch watch;
    const std::string log =
        run(tiny_run(folder, endless(flags)), {.ranks = 2, .variables = variables}, kStopped).log;
    EXPECT_GT(watch.seconds(), 1);
    EXPECT_EQ(occurrences(log, fmt::format("stopped by {} ", cause)), 1) << log;
    EXPECT_EQ(curve(folder, "train", "step").back(), newest_checkpoint(folder));
  };
  expect_stop({{"train.time_limit", "1.5"}, {"rank_timeout", "99"}, {"train.save_interval", "99"}},
              {}, "train.time_limit");
  expect_stop({{"train.end_margin", "3600"}, {"train.save_in_background", "false"}},
              {fmt::format("SLURM_JOB_END_TIME={}", std::time(nullptr) + 3603)},
              "SLURM_JOB_END_TIME");
}

TEST(Stopping, PredictIgnoresTheWarningAndEndsAtCtrlCWithNoOutput) {
  const Scratch scratch;
  Words arguments = as_arguments(long_winded({{"model", unbroken_run().folder / "model"},
                                              {"input", sample() / "5.jsonl"},
                                              {"output", scratch / "out/summaries.txt"},
                                              {"cache_dir", scratch / "cache"},
                                              {"threads", "1"}}));
  arguments.insert(arguments.begin(), "predict");
  LiveJob job(arguments);
  job.wait_for("rank 1 of 2");
  job.signal(0, SIGUSR1);
  job.outlive(0.5);
  job.signal(0, SIGINT);
  EXPECT_THAT(job.wait(128 + SIGINT), Not(HasSubstr("stopped by")));
  EXPECT_THAT(names_in(scratch / "out"), IsEmpty());
}

// The loss falls, so wanting it high makes the first validation the best.
TEST(Stopping, ARunRestartedAfterEveryValidationRunsOutOfPatienceAtTheSameStep) {
  const Flags impatient{{"eval.direction", "max"}, {"eval.patience", "2"}, {"eval.every", "4"}};
  const Scratch scratch;
  run(tiny_run(scratch / "whole", impatient), {.ranks = 2});
  for (const char* steps : {"4", "8", "80"}) {
    Flags flags = impatient;
    flags["train.max_steps"] = steps;
    run(tiny_run(scratch / "restarted", flags), {.ranks = 2});
  }
  EXPECT_THAT(curve(scratch / "restarted", "valid", "step"), ElementsAre(4, 8, 12));
  expect_same_ending(scratch / "restarted", scratch / "whole");
}

}  // namespace
}  // namespace nlptrain::testing
