#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

/// What the process can learn about where it runs.
namespace nlptrain {

/// The variable's value; nothing if it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// The file of the running program.
std::filesystem::path program_path();

/// The installation's `share/nlptrain`.
std::filesystem::path shared_files();

/// `$XDG_CACHE_HOME`, or `~/.cache`.
std::filesystem::path user_cache_folder();

std::string host_name();
std::string processor_name();

/// The node's memory, or the control group's limit where that is lower.
std::int64_t memory_limit_bytes();

/// What `ulimit -d` or `ulimit -v` allows this process, if either is set.
std::int64_t process_limit_bytes();

/// The most memory that this process has had resident.
std::int64_t peak_memory_bytes();

/// How many cores' worth of time the control group grants, if it sets a quota.
std::optional<double> processor_quota();

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace nlptrain
