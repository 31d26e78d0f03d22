// Ranks that die, freeze, fail alone or were never joined.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "system/survival/live_job.h"

namespace nlptrain::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr double kSecondsToEnd = 10;

void forbid_growth(pid_t process) {
  constexpr rlim_t kSpareBytes = 16'000'000;
  const std::string status = read_file(fmt::format("/proc/{}/status", process));
  const rlim_t bytes =
      std::stoull(std::string(split(status, "VmData:").at(1))) * 1024 + kSpareBytes;
  const rlimit limit{bytes, bytes};
  ASSERT_EQ(::prlimit(process, RLIMIT_DATA, &limit, nullptr), 0) << system_error_text();
}

TEST(Ranks, AKilledOneEndsTheJob) {
  const Scratch folder;
  LiveJob job(tiny_run(folder.path(), endless()));
  job.wait_for("saved the checkpoint of step 10 ");
  job.signal(1, SIGKILL);
  const Stopwatch watch;
  job.wait(128 + SIGKILL);
  EXPECT_LT(watch.seconds(), kSecondsToEnd);
  EXPECT_GE(newest_checkpoint(folder.path()), 10);
}

TEST(Ranks, OneThatThrowsAloneIsNamedWithItsHost) {
  const Scratch folder;
  // The root is busy for minutes, while rank 1's wide beams soon need more memory than it is left.
  LiveJob job(tiny_run(folder.path(), long_winded({{"eval.batch_size", "4"}})), {.ranks = 2},
              R"([ "$OMPI_COMM_WORLD_RANK" = 0 ] || set -- "$@" --generate.beam_size=1000)");
  job.wait_for("step 20/");
  forbid_growth(job.process_of(1));
  const Stopwatch watch;
  const std::string log = job.wait(kFailed);
  EXPECT_LT(watch.seconds(), kSecondsToEnd);
  EXPECT_EQ(occurrences(log, "error: "), 1) << log;
  EXPECT_THAT(log, ContainsRegex("error: out of memory.*\\(rank 1 on " + host_name()));
}

TEST(Ranks, AFrozenOneIsNamedWithItsHostAndTheStep) {
  for (const int frozen : {2, 0}) {
    const Scratch folder;
    LiveJob job(tiny_run(folder.path(), endless({{"rank_timeout", "3"}})), {.ranks = 3});
    job.wait_for("saved the checkpoint of step 10 ");
    job.signal(frozen, SIGSTOP);
    const std::string log = job.wait(kFailed);
    EXPECT_EQ(occurrences(log, "error: "), 1) << log;
    EXPECT_THAT(log, ContainsRegex(fmt::format(
                         "error: rank {} on {} has not answered for 3 s at step [1-9][0-9]+,",
                         frozen, host_name())));
    EXPECT_GE(newest_checkpoint(folder.path()), 10);
  }
}

TEST(Ranks, NeitherUnevenEvaluationNorASuspendedJobTripsTheWatchdog) {
  const Scratch folder;
  // One batch, so rank 1 waits through all of it.
  LiveJob job(
      tiny_run(folder.path(), long_winded({{"eval.batch_size", "7"}, {"rank_timeout", "2"}})));
  job.wait_for("step 20/");
  job.outlive(3);
  for (const int rank : {0, 1}) job.signal(rank, SIGSTOP);
  job.outlive(2.5);
  for (const int rank : {0, 1}) job.signal(rank, SIGCONT);
  job.signal(0, SIGUSR1);
  EXPECT_THAT(job.wait(kStopped), HasSubstr("stopped by SIGUSR1 at step 20;"));
}

TEST(Ranks, ASecondJobIsRefusedAndChangesNothing) {
  const Scratch folder;
  LiveJob first(tiny_run(folder.path(), endless()));
  first.freeze_while_saving(folder.path());
  const auto before = snapshot_of(folder.path());
  const std::string log = run(tiny_run(folder.path()), {.ranks = 2}, kBadInput).log;
  EXPECT_EQ(occurrences(log, "another job is using"), 1) << log;
  EXPECT_EQ(snapshot_of(folder.path()), before);
}

TEST(Ranks, TasksOfSrunThatMpiDidNotJoinAreRefusedBeforeAnythingIsWritten) {
  const Scratch scratch;
  const Words arguments =
      tiny_run(scratch / "run", {{"cache_dir", scratch / "cache"}, {"train.max_steps", "1"}});
  const Words step{"SLURM_STEP_NUM_TASKS=4"};
  EXPECT_THAT(run(arguments, {.variables = step}, kBadInput).log,
              HasSubstr("srun started 4 tasks, but MPI sees a job of one rank"));
  EXPECT_TRUE(fs::is_empty(scratch.path()));
  // mpirun's ranks inherit the variable from the step of its daemons.
  run(arguments, {.ranks = 2, .variables = step});
}

}  // namespace
}  // namespace nlptrain::testing
