#pragma once

#include <memory>
#include <optional>

#include "nlptrain/core/file.h"

namespace nlptrain::io {

/// An advisory lock, which the system lifts when the process dies. Where the file system has no
/// locks, taking one always succeeds.
class FileLock {
 public:
  /// Locks the file, making it if needed, and waits for any holder.
  static FileLock wait_for_file(const fs::path& path);
  /// Locks an existing folder, through a file `.lock` that is there while the lock is held. Nothing
  /// if another process holds it. A folder that we cannot write to needs no lock, and gets none.
  static std::optional<FileLock> try_folder(const fs::path& folder);

 private:
  struct Remover {
    void operator()(const fs::path* path) const;
  };

  explicit FileLock(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  Descriptor descriptor_;
  std::unique_ptr<const fs::path, Remover> removed_;  // Last, so that it goes while still locked.
};

}  // namespace nlptrain::io
