#include "nlptrain/core/system.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <vector>

#include "nlptrain/core/strings.h"

namespace nlptrain {
namespace {

// The folders of this process's control groups and of their ancestors: any may set a limit.
// Version 2 has one tree, and version 1, which many clusters still run, one for each controller.
std::vector<std::filesystem::path> control_groups(std::string_view controller) {
  const std::filesystem::path root = "/sys/fs/cgroup";
  std::vector<std::filesystem::path> folders;
  std::ifstream list("/proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {
    const std::size_t path_start = line.find(":/");
    if (path_start == std::string::npos) continue;
    const std::string_view controllers = split(line, ":").at(1);
    if (!controllers.empty() && std::ranges::count(split(controllers, ","), controller) == 0)
      continue;
    folders.push_back(controllers.empty() ? root : root / controller);
    for (const auto& part : std::filesystem::path(line.substr(path_start + 2)))
      folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::filesystem::path program_path() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

std::filesystem::path user_cache_folder() {
  if (const auto folder = environment_variable("XDG_CACHE_HOME")) return *folder;
  return std::filesystem::path(environment_variable("HOME").value_or(".")) / ".cache";
}

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return std::string(trim(split(line, ":").back()));
  }
  return "unknown";
}

std::int64_t memory_limit_bytes() {
  std::int64_t limit = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const auto& group : control_groups("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      std::int64_t bytes = 0;
      if (std::ifstream(group / file) >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

std::int64_t process_limit_bytes() {
  rlim_t least = std::numeric_limits<std::int64_t>::max();
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) least = std::min(least, limit.rlim_cur);
  }
  return static_cast<std::int64_t>(least);
}

std::int64_t peak_memory_bytes() {
  constexpr std::int64_t kKibibyte = 1024;
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stoll(line.substr(line.find(':') + 1)) * kKibibyte;
  }
  // Second best, because it starts from the peak of the process that launched this one.
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * kKibibyte;
}

std::optional<double> processor_quota() {
  std::optional<double> cores;
  for (const auto& group : control_groups("cpu")) {
    double quota = 0;
    double period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0) cores = std::min(cores.value_or(quota / period), quota / period);
  }
  return cores;
}

std::filesystem::path shared_files() {
  return program_path().parent_path().parent_path() / "share" / "nlptrain";
}

}  // namespace nlptrain
