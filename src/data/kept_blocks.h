#pragma once

#include <functional>
#include <memory>
#include <string>

#include "nlptrain/core/file.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/hdf5_file.h"

namespace nlptrain::data {

/// What has been encoded of a split so far, in files beside its token cache, for a job that is cut
/// short. A block is named by its first record and has the same content whoever wrote it, so any
/// number of ranks, or two jobs at once, can carry on from it.
class KeptBlocks {
 public:
  explicit KeptBlocks(fs::path cache) : cache_(std::move(cache)) {}

  /// Passes on the results in the blocks that follow each other from the start, as they were added.
  /// `take` returns how many records those were of. Returns their sum.
  std::int64_t replay(const std::function<std::int64_t(const std::string&)>& take);

  /// The results of the next `records`. They count once their block is finished.
  void add(const std::string& results, std::int64_t records);

  void remove() const;

 private:
  struct Block {
    explicit Block(const fs::path& path)
        : staged(path), file(staged.path(), io::Hdf5File::Mode::kCreate) {}

    io::Staged staged;
    io::Hdf5File file;
    std::int64_t records = 0;
  };

  // False if the next block gave nothing.
  bool replay_next(const std::function<std::int64_t(const std::string&)>& take);
  [[nodiscard]] std::string prefix() const { return cache_.stem().string() + ".from-"; }
  [[nodiscard]] fs::path file_of(std::int64_t first) const;

  fs::path cache_;
  std::int64_t written_ = 0;
  std::unique_ptr<Block> open_;
  Stopwatch since_start_;
  double last_written_ = 0;
};

}  // namespace nlptrain::data
