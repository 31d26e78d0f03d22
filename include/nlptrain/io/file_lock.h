#pragma once

#include <optional>

#include "nlptrain/core/file.h"

namespace nlptrain::io {

/// An advisory lock, which the system lifts when the process dies. Where the file system has no
/// locks, taking one always succeeds.
class FileLock {
 public:
  /// Locks the file, making it if needed, and waits for any holder.
  static FileLock wait_for_file(const fs::path& path);
  /// Locks an existing folder without writing to it; nothing if another process holds it.
  static std::optional<FileLock> try_folder(const fs::path& folder);

 private:
  FileLock(const fs::path& path, int flags);

  Descriptor descriptor_;
};

}  // namespace nlptrain::io
