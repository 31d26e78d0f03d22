#include "nlptrain/io/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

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

}  // namespace

Staged::Staged(fs::path destination)
    : destination_(std::move(destination)),
      temporary_(destination_.parent_path() /
                 fmt::format(".{}.{}-{}{}", destination_.filename().string(), host_name(),
                             ::getpid(), kStagedSuffix)) {}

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
    const std::string name = entry.filename();
    if (name.starts_with('.') && name.ends_with(kStagedSuffix)) fs::remove_all(entry);
  }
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
