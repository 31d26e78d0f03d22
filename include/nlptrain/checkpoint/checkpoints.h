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

/// A run's checkpoints, whose format docs/file-formats.md describes. Only the root touches the
/// files, but every method is collective. Moments pass through the gradient buffer, so call these
/// between steps.
class Checkpoints {
 public:
  Checkpoints(std::filesystem::path folder, Json identity, const comm::Communicator& ranks,
              nn::Parameters& parameters, optim::Optimizer& optimizer);

  /// Once the new checkpoint is safe, removes all but the last `keep`, unless that is 0.
  void save(const RunState& state, std::int64_t keep) const;

  /// What is left of `save` once the state is copied. It needs no MPI, HDF5 or GPU, so any thread
  /// may run it. If told to stop, it gives up and leaves no file.
  using Writing = std::function<void(const std::stop_token&)>;

  /// Copies the weights and moments to the root's memory; the other ranks get no `Writing`. The
  /// memory is used again, so the last one must have ended.
  [[nodiscard]] Writing snapshot(const RunState& state, std::int64_t keep);

  /// Restores the newest intact checkpoint, with a warning for each damaged one; nothing if there
  /// are none at all. One of another run or a newer format, or only damaged ones, is an InputError.
  [[nodiscard]] std::optional<RunState> restore() const;

 private:
  [[nodiscard]] RunState restore_from(const std::filesystem::path& path) const;

  std::filesystem::path folder_;
  Json identity_;
  const comm::Communicator& ranks_;
  nn::Parameters& parameters_;
  optim::UpdateRule& rule_;
  at::Tensor copies_;  // On the root, a row each for the weights and the two moments.
};

/// Of those whose manifest is intact; their tensors are not read. One of another run or a newer
/// format is an InputError.
std::optional<std::int64_t> newest_checkpoint_step(const std::filesystem::path& folder,
                                                   const Json& identity);

/// Null if none can be read.
Json newest_checkpoint_identity(const std::filesystem::path& folder);

}  // namespace nlptrain::checkpoint
