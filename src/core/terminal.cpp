#include "terminal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "nlptrain/core/file.h"
#include "nlptrain/core/system.h"

namespace nlptrain {
namespace {

std::optional<int> columns_of(int descriptor) {
  constexpr int kUsualColumns = 80;
  winsize size{};
  if (::ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

}  // namespace

std::optional<int> terminal_columns() {
  if (environment_variable("TERM").value_or("dumb") == "dumb") return std::nullopt;
  if (const std::optional<int> own = columns_of(STDERR_FILENO)) return own;
  // mpirun reads a rank's output from a pipe, and writes it to its own.
  const fs::path launcher = fmt::format("/proc/{}", ::getppid());
  std::error_code ignored;
  const fs::path name = fs::read_symlink(launcher / "exe", ignored).filename();
  if ((name != "prte" && name != "orterun") || !fs::is_fifo("/proc/self/fd/2", ignored) ||
      !fs::is_character_file(launcher / "fd/2", ignored))
    return std::nullopt;
  const Descriptor theirs(::open((launcher / "fd/2").c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
  return columns_of(theirs.get());
}

}  // namespace nlptrain
