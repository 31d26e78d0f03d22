#pragma once

#include <memory>
#include <span>
#include <string>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::comm {

struct NcclOptions {
  double timeout_seconds = 0;
  std::string advice;  ///< Ends the message of any failure.
};

/// The bulk transfers of a `Communicator`, between the memories of its ranks' GPUs. Only a CUDA
/// build has it.
///
/// They run on a stream of their own. Each starts once the work queued so far on `stream`, a
/// `cudaStream_t`, is done, and its buffer must be left alone until `join`. One that fails under
/// way, or is late, ends the process. Within an `attempt`, a rank's failure aborts them all.
class NcclGroup {
 public:
  /// Takes the current GPU. Collective.
  NcclGroup(const Communicator& ranks, const NcclOptions& options);
  NcclGroup(const NcclGroup&) = delete;
  NcclGroup& operator=(const NcclGroup&) = delete;
  ~NcclGroup();

  void reduce_scatter(std::span<float> buffer, void* stream);
  void all_gather(std::span<float> buffer, void* stream);
  /// Makes later work on `stream` wait for the transfers. The host does not wait.
  void join(void* stream);

 private:
  class State;
  std::shared_ptr<State> state_;
};

std::string nccl_version();

}  // namespace nlptrain::comm
