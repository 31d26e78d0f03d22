#pragma once

#include <functional>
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
  /// Adds the sum of this rank's shard of `buffer` to `total`, and may spoil `buffer`. If
  /// `in_order`, the ranks' terms are added to it one by one, from rank 0 up.
  virtual void add_shards(const at::Tensor& buffer, const at::Tensor& total, bool in_order) = 0;
  virtual void all_gather(const at::Tensor& buffer) = 0;
  /// Makes later work follow the transfers.
  virtual void join() = 0;
  /// Calling the result makes later work follow the all-gathers that had been started by now.
  [[nodiscard]] virtual std::function<void()> fence() = 0;

  /// Leaves all ranks the same sum of `buffer`, which is exact where only one has a term.
  void all_reduce(const at::Tensor& buffer) {
    reduce_scatter(buffer);
    join();
    all_gather(buffer);
    join();
  }
};

/// NCCL or MPI, as the device and its config say. GPUs first sum known numbers. Collective.
std::unique_ptr<Collectives> connect(const comm::Communicator& ranks);

/// Gives all ranks the root's values of a contiguous float32 tensor on any device. Collective.
void broadcast(const comm::Communicator& ranks, const at::Tensor& tensor);

}  // namespace nlptrain::ops
