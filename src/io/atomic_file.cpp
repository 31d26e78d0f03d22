#include "nlptrain/io/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include <sys/stat.h>
#include <charconv>
#include <csignal>
#include <ctime>
#include <optional>
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"

namespace nlptrain::io {
namespace {

constexpr std::string_view kStagedSuffix = ".partial";

void sync_path(const fs::path& path) {
  const Descriptor file(::open(path.empty() ? "." : path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 || (::fsync(file.get()) != 0 && errno != EINVAL)) {
    throw Error("{}: cannot write: {}", path.string(), system_error_text());
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

struct Writer {
  std::string name_and_host;
  pid_t process = 0;
};

// Nothing unless the name is one that `Staged` gives.
std::optional<Writer> writer_of(const fs::path& entry) {
  const std::string name = entry.stem();
  const std::size_t dash = name.rfind('-');
  if (!name.starts_with('.') || entry.extension() != kStagedSuffix || dash == std::string::npos)
    return std::nullopt;
  Writer writer{name.substr(0, dash)};
  const char* last = name.data() + name.size();
  const bool is_number = std::from_chars(&name[dash + 1], last, writer.process).ptr == last;
  return is_number && writer.process > 0 ? std::optional(writer) : std::nullopt;
}

bool is_abandoned(const fs::path& entry) {
  // Another host's processes cannot be asked, but none goes this long without writing.
  constexpr std::time_t kLongestSilence = std::time_t{24} * 3600;
  const std::optional<Writer> writer = writer_of(entry);
  struct stat status{};
  if (!writer || ::lstat(entry.c_str(), &status) != 0 || status.st_uid != ::geteuid()) return false;
  if (writer->name_and_host.ends_with("." + host_name()))
    return ::kill(writer->process, 0) != 0 && errno == ESRCH;
  return std::time(nullptr) - status.st_mtime > kLongestSilence;
}

}  // namespace

Staged::Staged(fs::path destination, Access access)
    : destination_(std::move(destination)),
      temporary_(destination_.parent_path() / fmt::format(".{}.{}-{}{}",
                                                          destination_.filename().string(),
                                                          host_name(), ::getpid(), kStagedSuffix)) {
  if (access == Access::kUsual) return;
  ::unlink(temporary_.c_str());
  const Descriptor file(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0) throw Error("{}: cannot write: {}", temporary_.string(), system_error_text());
}

Staged::~Staged() {
  std::error_code ignored;
  fs::remove_all(temporary_, ignored);
}

void Staged::publish() {
  const bool is_folder = fs::is_directory(temporary_);
  const auto files = is_folder ? entries_of(temporary_) : std::vector<fs::path>();
  for (const fs::path& file : files) sync_path(file);
  sync_path(temporary_);

  // Swapping two folders atomically needs a call that cluster file systems lack.
  if (is_folder && fs::exists(destination_)) {
    for (const fs::path& file : files) fs::rename(file, destination_ / file.filename());
    sync_path(destination_);
  } else {
    fs::rename(temporary_, destination_);
    sync_path(destination_.parent_path());
  }
}

void move_into_place(const fs::path& file, const fs::path& destination) {
  sync_path(file);
  fs::rename(file, destination);
  sync_path(destination.parent_path());
}

void link_or_copy(const fs::path& file, const fs::path& destination) {
  make_folder(destination.parent_path());
  std::error_code error;
  fs::create_hard_link(file, destination, error);
  if (error) fs::copy_file(file, destination, error);
  if (error) throw Error("{}: cannot write: {}", destination.string(), error.message());
}

void write_file_atomically(const fs::path& path, std::string_view content) {
  Staged staged(path);
  write_file(staged.path(), content);
  staged.publish();
}

void remove_staged_leftovers(const fs::path& folder) {
  if (!fs::is_directory(folder)) return;
  for (const fs::path& entry : entries_of(folder)) {
    if (writer_of(entry)) fs::remove_all(entry);
  }
}

void remove_dead_leftovers(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& entry : fs::directory_iterator(folder, ignored)) {
    if (is_abandoned(entry)) fs::remove_all(entry, ignored);
  }
}

void make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  fs::permissions(folder, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                  ignored);
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) throw InputError("{}: cannot make the folder: {}", folder.string(), error.message());
}

void require_writable(const fs::path& path) {
  if (::access(path.c_str(), W_OK) != 0)
    throw InputError("{}: {}", path.string(), system_error_text());
}

}  // namespace nlptrain::io
