#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

/// The log: plain lines on standard error, and on a terminal a bar below them. Standard output is
/// kept for results.
namespace nlptrain::log {

enum class Level : std::uint8_t {
  kProgress,  ///< Left off a terminal, which has the bar.
  kInfo,
  kWarning
};

/// Starts the log. Only one rank speaks, so that each message appears once.
void start(bool speaks);

/// Appends all lines since `start`, and all later ones, to a file.
void copy_to_file(const std::filesystem::path& path);

/// With control characters spelt out, since messages quote data and a terminal would obey them.
std::string printable(std::string_view message);

void write(Level level, std::string_view message);

/// Replaces the bar, if there is a terminal. Nothing removes it.
void show_bar(std::string_view text);

/// While one lives, `write` and `copy_to_file` go to a log of its own, which has no console. For a
/// part of a job that keeps its own file, as a sweep's trial does.
class Diversion {
 public:
  explicit Diversion(bool speaks);
  Diversion(const Diversion&) = delete;
  Diversion& operator=(const Diversion&) = delete;
  ~Diversion();
};

/// Writes to the job's log, past any `Diversion`.
void announce(Level level, std::string_view message);

/// Reports the failure that ends the process, whether or not this rank speaks.
void failure(std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace nlptrain::log
