#pragma once

#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/io/file_lock.h"
#include "store.h"

namespace nlptrain::remote {

/// Downloaded and unpacked files, named by their content, so that damage shows and equal content is
/// kept once. Reading takes no lock and writes nothing.
class Cache {
 public:
  explicit Cache(fs::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const fs::path& folder() const { return folder_; }

  /// What was noted under the key; an empty object if nothing, or nothing readable.
  [[nodiscard]] Json record(const std::string& key) const;
  void write_record(const std::string& key, const Json& record) const;
  /// Waits for other jobs that work on the key.
  [[nodiscard]] io::FileLock lock(const std::string& key) const;

  [[nodiscard]] bool has_blob(const std::string& sha256) const;
  /// The file's content, downloaded unless this version of `identity` is here.
  [[nodiscard]] fs::path blob(const RemoteFile& file, const std::string& identity,
                              bool refresh) const;

  [[nodiscard]] fs::path tree(const std::string& digest) const {
    return folder_ / "trees" / digest;
  }
  [[nodiscard]] bool has_tree(const std::string& digest) const;
  /// An empty folder in which to make a tree, for the holder of the key's lock.
  [[nodiscard]] fs::path scratch(const std::string& key) const;
  /// Moves the folder among the trees, and returns its digest.
  [[nodiscard]] std::string adopt_tree(const fs::path& made) const;

 private:
  [[nodiscard]] fs::path blob_path(const std::string& sha256) const;
  /// Where to write, in a folder that is made if need be.
  [[nodiscard]] fs::path place(const char* part, const std::string& name) const;

  fs::path folder_;
};

/// Of these files' names and content.
std::string digest_of(const fs::path& folder, const std::vector<std::string>& names);

/// Where this rank finds the files `names` of the root's `folder`: in that folder if its node sees
/// the very same files, and else in a tree of its own cache, which is sent if need be. Collective.
fs::path share_folder(const comm::Communicator& ranks, const Cache& cache, const fs::path& folder,
                      const std::vector<std::string>& names);

}  // namespace nlptrain::remote
