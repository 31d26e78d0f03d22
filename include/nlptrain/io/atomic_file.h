#pragma once

#include <string_view>

#include "nlptrain/core/file.h"

namespace nlptrain::io {

enum class Access : std::uint8_t {
  kUsual,
  kPrivate,  ///< A file, made at once, that only its owner can read.
};

/// A file, or a folder of files, that is written under a hidden name beside its destination and
/// appears there only when whole and on the disk. Unless published, it is removed.
class Staged {
 public:
  explicit Staged(fs::path destination, Access access = Access::kUsual);
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged();

  /// Where to write.
  [[nodiscard]] const fs::path& path() const { return temporary_; }

  /// If the destination is an existing folder, its files are replaced one by one, each atomically.
  void publish();

 private:
  fs::path destination_;
  fs::path temporary_;
  DoomedFile doomed_{temporary_};
};

/// Renames a whole file, once it is on the disk.
void move_into_place(const fs::path& file, const fs::path& destination);

/// Gives a file that will not be changed a second name, or a copy where the file system cannot.
void link_or_copy(const fs::path& file, const fs::path& destination);

void write_file_atomically(const fs::path& path, std::string_view content);

/// Removes what killed processes left staged in a folder that no other process writes to.
void remove_staged_leftovers(const fs::path& folder);

/// Likewise in a folder that is shared: only what is this user's, and whose process is gone.
void remove_dead_leftovers(const fs::path& folder);

/// Makes the folder, if it can, and keeps other users out of it.
void make_private_folder(const fs::path& folder);

/// Makes the folder and its parents. A path that cannot be made is an InputError.
void make_folder(const fs::path& folder);

/// An InputError unless this user may write to the file or folder.
void require_writable(const fs::path& path);

}  // namespace nlptrain::io
