#include "nlptrain/io/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "nlptrain/core/error.h"

namespace nlptrain::io {
namespace {

// NFS and Lustre pass a lock on to other nodes only if it is on a regular file, open for writing.
Descriptor open_for_locking(const fs::path& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (file.get() < 0) throw Error("{}: cannot lock: {}", path.string(), system_error_text());
  return file;
}

bool is_still_at(const Descriptor& file, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(file.get(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

void FileLock::Remover::operator()(const fs::path* path) const {
  ::unlink(path->c_str());
  delete path;
}

FileLock FileLock::wait_for_file(const fs::path& path) {
  FileLock lock(open_for_locking(path));
  while (::flock(lock.descriptor_.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  return lock;
}

std::optional<FileLock> FileLock::try_folder(const fs::path& folder) {
  if (::access(folder.c_str(), W_OK) != 0) return FileLock(Descriptor());
  const fs::path path = folder / ".lock";
  while (true) {
    FileLock lock(open_for_locking(path));
    if (::flock(lock.descriptor_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) return std::nullopt;
    } else if (!is_still_at(lock.descriptor_, path)) {
      continue;  // Its last holder removed it after we had opened it.
    }
    lock.removed_.reset(new fs::path(path));
    return lock;
  }
}

}  // namespace nlptrain::io
