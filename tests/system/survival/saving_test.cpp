// Checkpoints by the clock and in the background, and disks that fill.

#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>

#include "system/end_to_end/classifier_runs.h"
#include "system/survival/live_job.h"

namespace nlptrain::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Saving, TheClockAloneGivesCheckpointsThatAKilledRunResumesFrom) {
  const Scratch folder;
  const Flags flags{
      {"train.save_every", "0"}, {"eval.every", "100"}, {"train.save_interval", "0.1"}};
  LiveJob job(tiny_run(folder.path(), endless(flags)));
  job.wait_for("saved the checkpoint");
  job.freeze_while_saving(folder.path());
  job.signal(0, SIGKILL);
  job.wait(128 + SIGKILL);
  ASSERT_EQ(partial_files(folder / "checkpoints").size(), 1);
  expect_to_end_as_if_unbroken(folder.path(), flags);
}

// With frozen tensors, and some large enough to be written past the page cache.
TEST(Saving, TheBackgroundWritesTheBytesOfTheForeground) {
  const Scratch scratch;
  for (const char* in_background : {"true", "false"}) {
    run(tiny_run(scratch / in_background, {{"train.save_in_background", in_background},
                                           {"model.freeze_encoder", "true"},
                                           {"model.decoder.ff", "2048"},
                                           {"train.save_every", "1"},
                                           {"train.max_steps", "3"}}),
        {.ranks = 2});
  }
  for (const char* file : {"checkpoints/step-00000001.h5", "checkpoints/step-00000002.h5"})
    EXPECT_EQ(digest_of(scratch / "true" / file), digest_of(scratch / "false" / file)) << file;
}

// The first step's gradient is finite, so it is taken, and the weights overflow. Later steps are
// skipped and not saved, so only the writer's failure can end the run.
TEST(Saving, WeightsThatAreNotFiniteAreNeverSaved) {
  const Scratch folder;
  const Flags flags{{"train.lr", "1e60"},
                    {"train.warmup_steps", "0"},
                    {"train.save_every", "1"},
                    {"train.max_skipped_steps", "1000000"},
                    {"eval.every", "1000000"}};
  const std::string log = run(tiny_run(folder.path(), endless(flags)), {.ranks = 2}, kFailed).log;
  EXPECT_EQ(occurrences(log, "step-00000001.h5 is not saved: weights/"), 1) << log;
  EXPECT_THAT(names_in(folder / "checkpoints"), IsEmpty());
}

TEST(Saving, AStepThatOverflowsOnOneRankIsSkippedByAllAndChangesNothing) {
  const Scratch scratch;
  // Each rank takes one row of a step, and the last row's squared error is infinite.
  const fs::path data =
      scratch.write("prices.csv", "text,label\na clock,5.5\na tent,6.5\na hat,1.5\na moon,1e30\n");
  const fs::path folder = scratch / "run";
  run(classifier_run(folder, {{"data.train", data},
                              {"data.valid", "null"},
                              {"data.test", "null"},
                              {"data.valid_fraction", "0"},
                              {"data.label_type", "number"},
                              {"eval.metric", "loss"},
                              {"train.batch_size", "2"},
                              {"train.shuffle", "false"},
                              {"train.max_steps", "4"},
                              {"train.log_every", "1"},
                              {"train.save_every", "1"}}),
      {.ranks = 2});
  EXPECT_THAT(curve(folder, "train", "skipped_steps"), ElementsAre(0, 1, 0, 1));
  const fs::path saved = folder / "checkpoints";
  EXPECT_THAT(names_in(saved),
              ElementsAre("step-00000001.h5", "step-00000003.h5", "step-00000004.h5"));
  EXPECT_NE(digests_in(saved / "step-00000003.h5"), digests_in(saved / "step-00000001.h5"));
  EXPECT_EQ(digests_in(saved / "step-00000004.h5"), digests_in(saved / "step-00000003.h5"));
}

// Mounts a small file system that only this process and its jobs see.
class FullDisk : public ::testing::Test {
 protected:
  void SetUp() override {
    static const bool kMayMount = enter_private_mounts();
    if (!kMayMount) GTEST_SKIP() << "this needs root or user namespaces";
  }
  void TearDown() override { ::umount2(disk_.c_str(), MNT_DETACH); }

  void mount_disk(std::uintmax_t bytes) const {
    fs::create_directory(disk_);
    if (::mount("small", disk_.c_str(), "tmpfs", 0, fmt::format("size={}", bytes).c_str()) != 0)
      throw Error("cannot mount: {}", system_error_text());
  }

  static void expect_failure(const fs::path& folder, const Flags& flags, const std::string& file) {
    const std::string log = LiveJob(tiny_run(folder, endless(flags))).wait(kFailed);
    EXPECT_EQ(occurrences(log, "No space left on device"), 1) << log;
    EXPECT_THAT(log, ContainsRegex("error: [^\n]*" + file + "[^\n]*: No space left on device"));
    EXPECT_THAT(partial_files(folder), IsEmpty());
    EXPECT_FALSE(fs::exists(folder / "results.json"));
  }

  static std::uintmax_t size_of(const char* file) {
    return fs::file_size(unbroken_run().folder / file);
  }

  Scratch scratch_;
  fs::path disk_ = scratch_ / "disk";

 private:
  static bool enter_private_mounts() {
    const std::string user = fmt::format("{0} {0} 1", ::geteuid());
    const std::string group = fmt::format("{0} {0} 1", ::getegid());
    if (::unshare(CLONE_NEWNS) != 0) {
      if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
      write_file("/proc/self/setgroups", "deny");
      write_file("/proc/self/uid_map", user);
      write_file("/proc/self/gid_map", group);
    }
    return ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
  }
};

TEST_F(FullDisk, ACheckpointIsNamedAndTheLastGoodOneIsNotPruned) {
  mount_disk(size_of("checkpoints/step-00000080.h5") * 3 / 2);
  const fs::path folder = scratch_ / "run";
  fs::create_directory(folder);
  fs::create_directory_symlink(disk_, folder / "checkpoints");
  const Flags flags{{"train.keep_checkpoints", "1"}, {"train.save_every", "10"}};
  expect_failure(folder, flags, "step-00000020.h5");
  EXPECT_THAT(names_in(disk_), ElementsAre("step-00000010.h5"));

  fs::remove(folder / "checkpoints");
  fs::copy(disk_, folder / "checkpoints");
  run(tiny_run(folder), {.ranks = 2});
  expect_same_ending(folder, unbroken_run().folder);
}

TEST_F(FullDisk, AnExportIsNamedAndTheEarlierModelStaysWhole) {
  mount_disk(size_of("model/model.safetensors") * 3 / 2 + size_of("model/tokenizer.json") * 2 +
             65536);
  expect_failure(disk_, {{"train.save_every", "0"}, {"eval.every", "2"}}, "model");
  auto expected = names_in(unbroken_run().folder / "model");
  std::erase(expected, "README.md");  // The card comes with the final scores.
  EXPECT_EQ(names_in(disk_ / "model"), expected);
  run({"predict", "--model", disk_ / "model", "--input", sample() / "5.jsonl", "--output", "-"});
}

TEST_F(FullDisk, TheMetricsAndTheLogAreNamed) {
  mount_disk(8192);
  for (const std::string file : {"metrics.jsonl", "train.log"}) {
    const fs::path folder = scratch_ / ("with-" + file.substr(0, 1));
    fs::create_directory(folder);
    write_file(disk_ / file, "");
    fs::create_symlink(disk_ / file, folder / file);
    expect_failure(folder, {}, file);
    EXPECT_GE(newest_checkpoint(folder), 10);
    fs::remove(disk_ / file);
  }
}

}  // namespace
}  // namespace nlptrain::testing
