#include "output_file.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <thread>
#include "nlptrain/core/error.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::cli {
namespace {

void refuse_if_read(const fs::path& output, const std::vector<fs::path>& read) {
  std::error_code ignored;
  const fs::path written = output == "-" ? "/dev/stdout" : output;
  if (!fs::is_regular_file(written, ignored)) return;
  const auto refuse = [&](const fs::path& file) {
    if (fs::equivalent(written, file, ignored))
      throw InputError("--output: {} is the input too, or a file of the model",
                       fs::canonical(written).string());
  };
  for (const fs::path& file : read) {
    refuse(file == "-" ? "/dev/stdin" : file);
    // mpirun keeps its standard input, and passes on what it reads there.
    if (file == "-") refuse(fmt::format("/proc/{}/fd/0", ::getppid()));
  }
}

// mpirun reads 4 KiB at a time, and moves a line that this cuts to standard error if it reads from
// there next. The wait is bounded, because a pager may never read.
void wait_until_log_is_read() {
  constexpr int kMostMilliseconds = 2000;
  std::error_code ignored;
  if (!fs::is_fifo("/dev/stderr", ignored)) return;
  for (int waited = 0; waited < kMostMilliseconds; ++waited) {
    if (int unread = 0; ::ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread == 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void check_output_file(const fs::path& output, const std::vector<fs::path>& read) {
  if (output.empty()) throw InputError("--output must not be empty");
  refuse_if_read(output, read);
  if (output == "-") return;
  if (!remote::Url::parse(output.native()).scheme.empty())
    throw InputError("--output: expected a local file");
  if (fs::is_directory(output)) throw InputError("--output: {} is a folder", output.string());
  io::make_folder(output.parent_path());
  const fs::path written = fs::exists(output) ? output : fs::absolute(output).parent_path();
  blaming("--output", [&] { io::require_writable(written); });
}

OutputTarget::OutputTarget(const fs::path& output) : output_(output) {
  if (output == "-") wait_until_log_is_read();
  // Renaming a file over a device or a descriptor would replace that instead of writing to it.
  std::error_code ignored;
  const bool is_descriptor = output == "-" || fs::equivalent(output, "/dev/stdout", ignored) ||
                             fs::equivalent(output, "/dev/stderr", ignored) ||
                             output.parent_path().filename() == "fd";
  if (is_descriptor || (fs::exists(output) && !fs::is_regular_file(output))) return;
  const fs::path file = fs::weakly_canonical(fs::absolute(output));
  io::remove_dead_leftovers(file.parent_path());
  const fs::path& temporary = staged_.emplace(file).path();
  write_file(temporary, "");
  permissions_ = fs::status(fs::exists(file) ? file : temporary).permissions();
  // Some file systems have no permissions to set.
  fs::permissions(temporary, fs::perms::owner_read | fs::perms::owner_write, ignored);
}

void OutputTarget::publish() {
  if (!staged_) return;
  std::error_code ignored;
  fs::permissions(staged_->path(), permissions_, ignored);
  staged_->publish();
}

void write_output_file(const fs::path& output, std::string_view content) {
  OutputTarget target(output);
  write_file(target.path(), content);
  target.publish();
}

}  // namespace nlptrain::cli
