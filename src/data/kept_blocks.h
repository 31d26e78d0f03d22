#pragma once

#include <functional>
#include <string>

#include "nlptrain/core/file.h"
#include "nlptrain/core/system.h"

namespace nlptrain::data {

/// What has been encoded of a split so far, in files beside its token cache, for a job that is cut
/// short. A block is named by its first record and has the same content whoever wrote it, so any
/// number of ranks, or two jobs at once, can carry on from it.
class KeptBlocks {
 public:
  explicit KeptBlocks(fs::path cache) : cache_(std::move(cache)) {}

  /// Passes on the blocks that follow each other from the start. `take` returns how many records
  /// one had. Returns their sum.
  std::int64_t replay(const std::function<std::int64_t(const std::string&)>& take);

  /// The results of the next `records`. They are written once enough have come together.
  void add(const std::string& results, std::int64_t records);

  void remove() const;

 private:
  [[nodiscard]] std::string prefix() const { return cache_.stem().string() + ".from-"; }
  [[nodiscard]] fs::path file_of(std::int64_t first) const;

  fs::path cache_;
  std::int64_t written_ = 0;
  std::string pending_;
  std::int64_t pending_records_ = 0;
  Stopwatch since_start_;
  double last_written_ = 0;
};

}  // namespace nlptrain::data
