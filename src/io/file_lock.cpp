#include "nlptrain/io/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "nlptrain/core/error.h"

namespace nlptrain::io {

FileLock::FileLock(const fs::path& path, int flags)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_.get() < 0) throw Error("{}: cannot lock: {}", path.string(), system_error_text());
}

FileLock FileLock::wait_for_file(const fs::path& path) {
  FileLock lock(path, O_RDWR | O_CREAT);
  while (::flock(lock.descriptor_.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
  return lock;
}

std::optional<FileLock> FileLock::try_folder(const fs::path& folder) {
  FileLock lock(folder, O_RDONLY | O_DIRECTORY);
  if (::flock(lock.descriptor_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return std::nullopt;
  return lock;
}

}  // namespace nlptrain::io
