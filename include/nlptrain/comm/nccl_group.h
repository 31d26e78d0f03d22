#pragma once

#include <memory>
#include <span>
#include <string>

#include "nlptrain/comm/communicator.h"

/// Only a CUDA build has these.
namespace nlptrain::comm {

/// The bulk transfers of a `Communicator`, between the memories of its ranks' GPUs.
///
/// They run on a stream of their own. Each starts once the work queued so far on `stream`, a
/// `cudaStream_t`, is done, and its buffer must be left alone until `join`. One that fails, or
/// takes more than `timeout_seconds`, ends the process.
class NcclGroup {
 public:
  /// Takes the current GPU. Collective.
  NcclGroup(const Communicator& ranks, double timeout_seconds);
  NcclGroup(const NcclGroup&) = delete;
  NcclGroup& operator=(const NcclGroup&) = delete;
  ~NcclGroup();

  void reduce_scatter(std::span<float> buffer, void* stream);
  void all_gather(std::span<float> buffer, void* stream);
  /// Makes later work on `stream` wait for the transfers. The host does not wait.
  void join(void* stream);

 private:
  class State;
  std::unique_ptr<State> state_;
};

std::string nccl_version();

}  // namespace nlptrain::comm
