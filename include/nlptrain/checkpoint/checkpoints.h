#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>

#include "nlptrain/checkpoint/run_state.h"
#include "nlptrain/comm/communicator.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/optim/optimizer.h"

namespace nlptrain::checkpoint {

struct Contents;
class TensorReader;

/// Above this, the checkpoint of an unsharded model is sharded too.
constexpr std::int64_t kLargestOneFileBytes = std::int64_t{4} << 30U;

/// A run's checkpoints, whose format docs/file-formats.md describes. The root writes one file, or
/// for a sharded or large model each rank writes its own, if all can reach the folder. Every method
/// is collective.
class Checkpoints {
 public:
  Checkpoints(std::filesystem::path folder, Json identity, const comm::Communicator& ranks,
              nn::Parameters& parameters, optim::Optimizer& optimizer);
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;
  ~Checkpoints();

  [[nodiscard]] bool is_sharded();

  /// The memory that this rank's copy in a `snapshot` takes.
  [[nodiscard]] std::int64_t snapshot_bytes();

  /// Once the new checkpoint is safe, removes all but the last `keep`, unless that is 0.
  void save(const RunState& state, std::int64_t keep);

  /// What is left of `save` once the state is copied. It needs no MPI, HDF5 or GPU, so any thread
  /// may run it. If told to stop, it gives up and leaves no file.
  using Writing = std::function<void(const std::stop_token&)>;

  /// Copies what this rank writes to its memory; one that writes nothing gets no `Writing`. The
  /// memory is used again, so the last one must have ended.
  [[nodiscard]] Writing snapshot(const RunState& state, std::int64_t keep);

  /// A sharded checkpoint needs this after every rank's `Writing` has succeeded.
  void publish_shards();

  /// Restores the newest intact checkpoint, with a warning for each damaged one; nothing if there
  /// are none at all. One of another run or a newer format, or only damaged ones, is an InputError.
  [[nodiscard]] std::optional<RunState> restore();

 private:
  struct Dataset;
  struct Draft;

  [[nodiscard]] Json manifest_of(const RunState& state, int format) const;
  [[nodiscard]] std::vector<Dataset> own_datasets();
  [[nodiscard]] std::shared_ptr<Draft> start(const RunState& state, std::int64_t keep);
  void make_room_for_copies(Draft& draft);
  [[nodiscard]] RunState restore_from(const std::filesystem::path& path);
  void read_own_slices(TensorReader& reader) const;
  void read_through_root(TensorReader* reader) const;

  std::filesystem::path folder_;
  Json identity_;
  const comm::Communicator& ranks_;
  nn::Parameters& parameters_;
  optim::Optimizer& optimizer_;
  std::unique_ptr<const Contents> contents_;
  std::optional<bool> is_sharded_;
  std::shared_ptr<Draft> unpublished_;
  at::Tensor copies_;
};

/// Of those whose manifest is intact; their tensors are not read. One of another run or a newer
/// format is an InputError.
std::optional<std::int64_t> newest_checkpoint_step(const std::filesystem::path& folder,
                                                   const Json& identity);

/// Gives the ranks the weights of one checkpoint, and returns its step. Collective.
std::int64_t load_weights(const std::filesystem::path& path, const Json& identity,
                          const comm::Communicator& ranks, nn::Parameters& parameters);

/// Null if none can be read.
Json newest_checkpoint_identity(const std::filesystem::path& folder);

}  // namespace nlptrain::checkpoint
