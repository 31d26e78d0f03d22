#pragma once

#include <map>
#include <memory>

#include "checkpoint_file.h"
#include "contents.h"

/// A sharded checkpoint is a file for each rank, in a folder, and a file that lists them. That one
/// has the checkpoint's usual name, and is written last.
namespace nlptrain::checkpoint {

std::string shard_file_name(int rank);

/// What each rank writes of the tensor at `index`. Those that no rank owns are dealt out in turn.
std::vector<parallel::Slice> written_slices(const Contents& contents, std::size_t index, int ranks);

/// The `shards` of the manifest. `digests` are those of each rank's own.
Json describe_shards(const Contents& contents, const std::string& folder,
                     const std::vector<std::string>& digests);

/// Reads a checkpoint of either format, whatever ranks wrote it. It throws as a `CheckpointReader`.
class TensorReader {
 public:
  TensorReader(const fs::path& path, const Json& identity);

  [[nodiscard]] const Json& state() const { return main_.state(); }
  [[nodiscard]] bool is_sharded() const { return main_.manifest().contains("shards"); }

  /// From element `first` on. Unless the checkpoint is sharded, that must be all of the tensor.
  void read(const std::string& tensor, std::int64_t first, std::span<float> values);

 private:
  const CheckpointReader& shard(int rank);

  fs::path path_;
  CheckpointReader main_;
  std::map<int, std::unique_ptr<CheckpointReader>> open_;
};

/// Whether every rank can write to the root's folder, which is made if need be. Collective.
bool is_shared(const comm::Communicator& ranks, const fs::path& folder);

}  // namespace nlptrain::checkpoint
