#include "system/end_to_end/job.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "nlptrain/core/strings.h"
#include "support/gpu_choice.h"

namespace nlptrain::testing {
namespace {

Words command_for(const Words& arguments, const Launch& launch, const fs::path& pid_file) {
  // Shared by all jobs, so that the sample is tokenised once and the user's cache is left alone.
  static const Scratch kCache;
  Words command{"env", "-u", "OMP_NUM_THREADS", "HF_HUB_OFFLINE=1",
                "NLPTRAIN_CACHE=" + kCache.path().string()};
  const auto add = [&](const Words& words) {
    command.insert(command.end(), words.begin(), words.end());
  };
  // The ranks share a node, and Open MPI's search for networks would add a second to each job.
  add({"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=^tcp,ofi,uct"});
  if (!launch.with_gpus) add({"CUDA_VISIBLE_DEVICES="});
  // Under Open MPI 4, PMIx would keep its store in a file that is over the limit.
  if (launch.max_file_bytes > 0) add({"PMIX_MCA_gds=hash"});
  add(launch.variables);
  add({"timeout", "--kill-after=5", "90"});
  if (launch.ranks != kAlone) {
    add({environment_variable("NLPTRAIN_MPIRUN").value_or(NLPTRAIN_MPIRUN), "-n",
         std::to_string(launch.ranks)});
    add(launch.mpirun_flags);
  }
  if (launch.max_file_bytes > 0) add({"prlimit", fmt::format("--fsize={}", launch.max_file_bytes)});
  // mpirun gives each rank its own process group, so they can be killed only by their ids.
  add({"sh", "-c",
       fmt::format("rank=${{OMPI_COMM_WORLD_RANK:-0}}\n{}\n{}", launch.prelude,
                   R"(echo $$ >>"$0" && exec "$@")"),
       pid_file});
  // By where the tests are, so that they can be packed and run elsewhere.
  add({program_path().parent_path().parent_path() / "bin" /
       (launch.with_gpus && gpu_is_simulated() ? "nlptrain-simulated" : "nlptrain")});
  add(arguments);
  return command;
}

}  // namespace

Job::Job(const Words& arguments, const Launch& launch) {
  Words command = command_for(arguments, launch, files_ / "pids");
  std::vector<char*> pointers;
  for (std::string& word : command) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  const fs::path input = files_.write("input", launch.input);
  const fs::path output = files_.write("output", "");
  const fs::path log = files_.write("log", "");
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, output.c_str(), O_WRONLY, 0);
  ::posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, log.c_str(), O_WRONLY, 0);
  const int error = ::posix_spawnp(&process_, "env", &streams, nullptr, pointers.data(), environ);
  ::posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw Error("cannot start a job: {}", std::generic_category().message(error));
}

Job::~Job() {
  if (!is_running()) return;
  ::kill(process_, SIGTERM);
  reap(0);
}

void Job::reap(int options) {
  constexpr int kSignalled = 128;
  int status = 0;
  if (status_ || ::waitpid(process_, &status, options) != process_) return;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
}

bool Job::is_running() {
  reap(WNOHANG);
  return !status_;
}

void Job::kill() {
  std::ifstream ranks(files_ / "pids");
  for (pid_t rank = 0; is_running() && ranks >> rank;) ::kill(rank, SIGKILL);
}

Outcome Job::wait() {
  reap(0);
  // mpirun ends some of its messages with a zero byte, at which a regular expression would stop.
  std::string log = read_file(files_ / "log");
  std::erase(log, '\0');
  return {status_.value_or(-1), read_file(files_ / "output"), log};
}

Outcome run(const Words& arguments, const Launch& launch, int status) {
  Outcome outcome = Job(arguments, launch).wait();
  if (outcome.status != status) {
    throw Error("nlptrain {}\nexited with {}, not {}:\n{}", join(arguments, " "), outcome.status,
                status, outcome.log);
  }
  return outcome;
}

}  // namespace nlptrain::testing
