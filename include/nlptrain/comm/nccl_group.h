#pragma once

#include <functional>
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
/// `cudaStream_t`, is done, and its buffer must be left alone until a `fence`. One that fails under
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
  /// Shard r of `received` becomes this rank's shard of rank r's `buffer`.
  void all_to_all(std::span<float> buffer, std::span<float> received, void* stream);

  /// Calling the result makes later work on `stream` wait for the transfers that had been started
  /// by now. The host does not wait.
  [[nodiscard]] std::function<void()> fence(void* stream);

 private:
  class State;
  std::shared_ptr<State> state_;
};

std::string nccl_version();

}  // namespace nlptrain::comm
