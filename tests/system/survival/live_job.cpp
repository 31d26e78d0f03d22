#include "system/survival/live_job.h"

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"

namespace nlptrain::testing {
namespace {

constexpr std::chrono::milliseconds kPause(1);

Launch noting_processes(Launch launch, const std::string& prelude, const fs::path& folder) {
  const std::string script =
      fmt::format("echo $$ $PPID >\"$0/$OMPI_COMM_WORLD_RANK\"\n{}\nexec \"$@\"", prelude);
  launch.mpirun_flags.insert(launch.mpirun_flags.end(), {"sh", "-c", script, folder});
  return launch;
}

// As `ps` shows it; a process or thread that is gone counts as a zombie.
char state_of(const fs::path& entry) {
  std::string line;
  std::getline(std::ifstream(entry / "stat"), line);
  return line.empty() ? 'Z' : line.at(line.rfind(')') + 2);
}

bool is_frozen(pid_t process) {
  const fs::directory_iterator threads(fmt::format("/proc/{}/task", process));
  return std::all_of(fs::begin(threads), fs::end(threads),
                     [](const fs::path& thread) { return state_of(thread) == 'T'; });
}

std::vector<Json> timeless_metrics(const fs::path& run_folder) {
  std::vector<Json> events = json_lines(run_folder / "metrics.jsonl");
  for (Json& event : events) event.erase("seconds");
  return events;
}

}  // namespace

Flags endless(Flags changes) {
  changes.emplace("train.max_steps", "1000000");
  return changes;
}

Flags long_winded(Flags changes) {
  changes.merge(Flags{{"generate.min_length", "20000"},
                      {"generate.max_length", "20000"},
                      {"generate.no_repeat_ngram", "0"}});
  return changes;
}

LiveJob::LiveJob(const Words& arguments, Launch launch, const std::string& prelude)
    : ranks_(launch.ranks),
      job_(arguments, noting_processes(std::move(launch), prelude, processes_.path())) {}

void LiveJob::wait_until(const std::function<bool()>& has_happened) {
  while (true) {
    const bool was_running = job_.is_running();
    if (has_happened()) return;
    if (!was_running) throw Error("the job ended early:\n{}", job_.log());
    std::this_thread::sleep_for(kPause);
  }
}

void LiveJob::wait_for(const std::string& text_in_log) {
  wait_until([&] { return job_.log().find(text_in_log) != std::string::npos; });
}

void LiveJob::outlive(double seconds) {
  const Stopwatch watch;
  wait_until([&] { return job_.is_running() && watch.seconds() > seconds; });
}

void LiveJob::freeze_while_saving(const fs::path& run_folder) {
  const auto is_saving = [&] { return !partial_files(run_folder / "checkpoints").empty(); };
  while (true) {
    wait_until(is_saving);
    signal(0, SIGSTOP);
    wait_until([&] { return is_frozen(process_of(0)); });
    if (is_saving()) return;
    signal(0, SIGCONT);
  }
}

pid_t LiveJob::process_of(int rank) const {
  pid_t own = 0;
  pid_t parent = 0;
  if (!(std::ifstream(processes_ / std::to_string(std::max(rank, 0))) >> own >> parent))
    throw Error("rank {} has not started:\n{}", rank, job_.log());
  return rank == kLauncher ? parent : own;
}

void LiveJob::signal(int rank, int number) const {
  if (::kill(process_of(rank), number) != 0)
    throw Error("cannot signal rank {}: {}\n{}", rank, system_error_text(), job_.log());
}

Outcome LiveJob::wait() {
  constexpr double kSecondsToDie = 5;
  Outcome outcome = job_.wait();
  // mpirun's notice of an abort ends in one, where a regular expression would stop reading.
  std::erase(outcome.log, '\0');
  const Stopwatch watch;
  for (int rank = 0; rank < ranks_; ++rank) {
    const fs::path entry = fmt::format("/proc/{}", process_of(rank));
    while (state_of(entry) != 'Z' && watch.seconds() < kSecondsToDie)
      std::this_thread::sleep_for(kPause);
    if (state_of(entry) == 'Z') continue;
    ADD_FAILURE() << "rank " << rank << " outlived its job:\n" << outcome.log;
    signal(rank, SIGKILL);
  }
  return outcome;
}

std::string LiveJob::wait(int status) {
  const Outcome outcome = wait();
  if (outcome.status != status)
    throw Error("the job exited with {}, not {}:\n{}", outcome.status, status, outcome.log);
  return outcome.log;
}

int newest_checkpoint(const fs::path& run_folder) {
  if (!fs::exists(run_folder / "checkpoints")) return 0;
  const Words names = names_in(run_folder / "checkpoints");
  const bool has_one = !names.empty() && names.back().starts_with("step-");
  return has_one ? std::stoi(names.back().substr(std::string_view("step-").size())) : 0;
}

std::string digests_in(const fs::path& checkpoint) {
  const std::string bytes = read_file(checkpoint);
  return std::string(split(split(bytes, R"("digests":{)").at(1), "}").front());
}

Words partial_files(const fs::path& folder) {
  Words found;
  std::error_code vanished;
  for (fs::recursive_directory_iterator entry(folder, vanished); entry != fs::end(entry);
       entry.increment(vanished)) {
    if (entry->path().extension() == ".partial") found.push_back(entry->path());
  }
  return found;
}

void expect_same_ending(const fs::path& run_folder, const fs::path& reference) {
  const std::string last = fmt::format("checkpoints/step-{:08}.h5", newest_checkpoint(reference));
  for (const std::string& file :
       Words{last, "model/model.safetensors", "predictions/valid.jsonl", "predictions/test.jsonl"})
    EXPECT_EQ(digest_of(run_folder / file), digest_of(reference / file)) << file;
  EXPECT_EQ(timeless_metrics(run_folder), timeless_metrics(reference));
  EXPECT_THAT(partial_files(run_folder), ::testing::IsEmpty());
}

void expect_to_end_as_if_unbroken(const fs::path& run_folder, Flags changes, const Launch& launch) {
  // Past all that the run has seen, since a killed one may have exported a later model.
  const std::string metrics = read_file(run_folder / "metrics.jsonl");
  changes["train.max_steps"] = std::to_string(occurrences(metrics, R"("train")") + 5);
  const Scratch unbroken;
  EXPECT_THAT(run(tiny_run(run_folder, changes), launch).log,
              ::testing::HasSubstr("resuming from"));
  run(tiny_run(unbroken.path(), changes), launch);
  expect_same_ending(run_folder, unbroken.path());
}

}  // namespace nlptrain::testing
