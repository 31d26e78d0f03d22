#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/end_to_end/runs.h"

namespace nlptrain::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A job that cannot finish before the test has dealt with it, however fast it is: its train.log is
// a small pipe, which is read only as far as the first checkpoint.
class HeldJob {
 public:
  explicit HeldJob(const fs::path& folder)
      : log_(folder / "train.log"), pipe_(open_pipe(log_)), job_(tiny_run(folder), {.ranks = 2}) {
    for (std::string seen; !seen.ends_with("saved the checkpoint of step 10");) {
      pollfd readable{.fd = pipe_.get(), .events = POLLIN};
      char letter = 0;
      if (::poll(&readable, 1, 100) > 0 && ::read(pipe_.get(), &letter, 1) == 1) {
        seen += letter;
      } else if (!job_.is_running()) {
        throw Error("the job ended early:\n{}", job_.wait().log);
      }
    }
  }

  void kill() {
    job_.kill();
    EXPECT_NE(job_.wait().status, 0);
    // A killed job leaves an ordinary log.
    fs::remove(log_);
    write_file(log_, "");
  }

 private:
  static Descriptor open_pipe(const fs::path& path) {
    ::mkfifo(path.c_str(), 0600);
    Descriptor pipe(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (::fcntl(pipe.get(), F_SETPIPE_SZ, 4096) < 0) throw Error("{}", system_error_text());
    return pipe;
  }

  fs::path log_;
  Descriptor pipe_;
  Job job_;
};

void expect_the_unbroken_bytes(const fs::path& folder) {
  const fs::path& unbroken = unbroken_run().folder;
  for (const char* file :
       {"model/model.safetensors", "checkpoints/step-00000080.h5", "predictions/test.jsonl"}) {
    EXPECT_EQ(digest_of(folder / file), digest_of(unbroken / file)) << file;
  }
  for (const char* event : {"train", "valid"}) {
    EXPECT_EQ(curve(folder, event, "step"), curve(unbroken, event, "step"));
    EXPECT_EQ(curve(folder, event, "loss"), curve(unbroken, event, "loss"));
  }
  EXPECT_EQ(names_in(folder), names_in(unbroken));
  EXPECT_EQ(names_in(folder / "checkpoints"), names_in(unbroken / "checkpoints"));
}

TEST(Resuming, AKilledRunEndsWithTheSameBytesOrOnOtherRanksTheSameCurve) {
  const Scratch killed;
  HeldJob(killed.path()).kill();
  ASSERT_FALSE(fs::exists(killed / "results.json"));
  // What a kill in the middle of a write leaves.
  killed.write("checkpoints/.step-00000020.h5.node-1.partial", "");
  OutputFile(killed / "metrics.jsonl", OutputFile::Mode::kAppend).write(R"({"event":"tr)");
  const Scratch scratch;
  const fs::path copy = copy_of(killed.path(), scratch);

  EXPECT_THAT(run(tiny_run(killed.path()), {.ranks = 2}).log, HasSubstr("resuming from"));
  expect_the_unbroken_bytes(killed.path());
  EXPECT_THAT(run(tiny_run(copy), {.ranks = 3}).log, HasSubstr("resuming from"));
  expect_the_unbroken_curve(copy, kTinySteps);
}

TEST(Resuming, DamagedCheckpointsArePassedOverLoudly) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  fs::remove(folder / "results.json");
  fs::resize_file(folder / "checkpoints/step-00000080.h5", 1000);
  // Several bits, since a single one could land in unused space.
  std::string bytes = read_file(folder / "checkpoints/step-00000070.h5");
  for (std::size_t i = 0; i < 8; ++i) bytes.at(bytes.size() / 2 + 1024 * i) ^= 1;
  write_file(folder / "checkpoints/step-00000070.h5", bytes);

  const std::string log = run(tiny_run(folder), {.ranks = 2}).log;
  EXPECT_EQ(occurrences(log, "damaged checkpoint"), 2) << log;
  EXPECT_THAT(log, HasSubstr("resuming from " + folder.string() + "/checkpoints/step-00000060.h5"));
  expect_the_unbroken_bytes(folder);
}

TEST(Resuming, ACheckpointThatCannotBeWrittenLeavesTheEarlierOnes) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  const auto before = snapshot_of(folder / "checkpoints");
  const auto size = static_cast<int>(fs::file_size(folder / "checkpoints/step-00000080.h5"));
  const Outcome outcome =
      run(tiny_run(folder, {{"train.max_steps", "90"}}), {.max_file_bytes = size / 2}, kFailed);
  EXPECT_THAT(outcome.log, ::testing::ContainsRegex("step-00000090.h5.*: File too large"));
  EXPECT_EQ(snapshot_of(folder / "checkpoints"), before);
}

TEST(Resuming, AFinishedRunIsLeftAsItIs) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  const auto before = snapshot_of(folder);
  EXPECT_THAT(run(tiny_run(folder), {.ranks = 3}).log, HasSubstr("already finished"));
  EXPECT_EQ(snapshot_of(folder), before);
}

// Step 40 is also the last of an epoch.
TEST(Resuming, AnExtendedRunEqualsOneThatWasLongFromTheStart) {
  const Scratch scratch;
  run(tiny_run(scratch.path(), {{"train.max_steps", "40"}}), {.ranks = 2});
  EXPECT_THAT(run(tiny_run(scratch.path()), {.ranks = 2}).log, HasSubstr("step-00000040.h5"));
  expect_the_unbroken_bytes(scratch.path());
}

TEST(Resuming, OtherDataOrSettingsAreRefusedByName) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  const Flags changes{
      {"data.train", sample() / "7.jsonl"}, {"train.lr", "0.1"}, {"model.width", "16"}};
  for (const bool finished : {true, false}) {
    if (!finished) fs::remove(folder / "results.json");
    const auto before = snapshot_of(folder);
    EXPECT_THAT(run(tiny_run(folder, changes), {.ranks = 2}, kBadInput).log,
                AllOf(HasSubstr("data.train was"), HasSubstr("train.lr was 0.003 and is now 0.1"),
                      HasSubstr("model.width was 32")));
    EXPECT_EQ(snapshot_of(folder), before);
  }
}

TEST(Resuming, PatienceStopsAtTheSameStepAcrossARestart) {
  // The loss falls, so wanting it high makes the first validation the best.
  const Flags impatient{{"eval.direction", "max"}, {"eval.patience", "2"}, {"eval.every", "5"}};
  Flags first_part = impatient;
  first_part["train.max_steps"] = "10";
  const Scratch scratch;
  run(tiny_run(scratch / "whole", impatient));
  run(tiny_run(scratch / "restarted", first_part));
  run(tiny_run(scratch / "restarted", impatient));

  for (const char* name : {"whole", "restarted"}) {
    SCOPED_TRACE(name);
    const Json results = read_json_object(scratch / name / "results.json");
    EXPECT_EQ(results.at("step"), 15);
    EXPECT_EQ(results.at("best_step"), 5);
    EXPECT_THAT(curve(scratch / name, "valid", "step"), ElementsAre(5, 10, 15));
    EXPECT_EQ(results.at("valid").at("loss"), curve(scratch / name, "valid", "loss").at(0));
  }
  for (const char* file : {"model/model.safetensors", "checkpoints/step-00000015.h5"})
    EXPECT_EQ(digest_of(scratch / "restarted" / file), digest_of(scratch / "whole" / file)) << file;
}

}  // namespace
}  // namespace nlptrain::testing
