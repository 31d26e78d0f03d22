#pragma once

#include <memory>

#include "nlptrain/comm/communicator.h"

namespace at {
class Tensor;
}

namespace nlptrain::ops {

/// The bulk transfers of a `comm::Communicator`, for flat float32 tensors on this process's device.
///
/// A transfer follows the work queued before it, and may run beside later work. Keep its buffer
/// alive and untouched until `join`.
class Collectives {
 public:
  Collectives() = default;
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  virtual ~Collectives() = default;

  virtual void reduce_scatter(const at::Tensor& buffer) = 0;
  virtual void all_gather(const at::Tensor& buffer) = 0;
  /// Makes later work follow the transfers.
  virtual void join() = 0;
};

/// NCCL or MPI, as the device and its config say. GPUs first sum known numbers. Collective.
std::unique_ptr<Collectives> connect(const comm::Communicator& ranks);

/// Gives all ranks the root's values of a contiguous float32 tensor on any device. Collective.
void broadcast(const comm::Communicator& ranks, const at::Tensor& tensor);

}  // namespace nlptrain::ops
