#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/comm/nccl_group.h"
#include "nlptrain/core/error.h"
#include "nlptrain/kernels/gpu/kernels.h"
#include "nlptrain/kernels/gpu/product.h"
#include "nlptrain/ops/collectives.h"
#include "nlptrain/ops/device.h"

namespace nlptrain::ops {

/// A place in a device's queue of work.
class Mark {
 public:
  Mark() = default;
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  virtual ~Mark() = default;

  /// Returns once the device has come this far.
  virtual void wait() const = 0;
  /// The device must have passed both marks.
  [[nodiscard]] virtual double seconds_since(const Mark& earlier) const = 0;
};

/// Launches that were captured, and can be queued again at the cost of one.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  virtual ~Graph() = default;

  virtual void replay() const = 0;
};

/// Its graphs share the memory of the tensors that are made while they are captured. So those of
/// one capture must be replayed together and in order, and leave their results in older tensors.
class GraphRecorder {
 public:
  using Graphs = std::vector<std::unique_ptr<Graph>>;

  GraphRecorder() = default;
  GraphRecorder(const GraphRecorder&) = delete;
  GraphRecorder& operator=(const GraphRecorder&) = delete;
  virtual ~GraphRecorder() = default;

  /// Captures what `work` launches, and runs none of it. That may not copy from the host, seed or
  /// wait.
  [[nodiscard]] virtual Graphs capture(const std::function<void()>& work) = 0;
  /// Within that work, starts the next graph.
  virtual void cut() = 0;
};

/// The node has no GPU, or shows this process none.
class NoGpu : public InputError {
 public:
  using InputError::InputError;
};

/// All that is needed of CUDA beyond LibTorch's operators. The rest of the GPU path is compiled in
/// every build, and the tests run it on a simulated backend.
class GpuBackend {
 public:
  GpuBackend() = default;
  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;
  virtual ~GpuBackend() = default;

  /// The GPUs that this process may use. If there are none, `NoGpu` says why. Any other error
  /// means that CUDA cannot start.
  [[nodiscard]] virtual std::vector<GpuProperties> visible() const = 0;
  /// Makes one of them the GPU that the calls below work on.
  virtual at::Device open(int index) = 0;

  virtual void launch(const kernels::gpu::Kernel& kernel, const kernels::gpu::Grid& grid) = 0;
  /// False, with nothing done, if cuBLASLt has no algorithm for it.
  [[nodiscard]] virtual bool multiply(const kernels::gpu::Product& product) = 0;
  /// Page-locked host memory, which the GPU can copy to and from while the host goes on.
  [[nodiscard]] virtual at::Tensor pinned_like(const at::Tensor& tensor) = 0;
  /// Restarts the generator that flash attention draws its dropout from.
  virtual void seed(std::uint64_t seed) = 0;
  [[nodiscard]] virtual std::unique_ptr<Mark> mark() = 0;
  [[nodiscard]] virtual std::unique_ptr<GraphRecorder> graph_recorder() = 0;
  [[nodiscard]] virtual std::unique_ptr<Collectives> connect(const comm::Communicator& ranks,
                                                             const comm::NcclOptions& options) = 0;

  /// Gives back the memory that LibTorch keeps for later tensors, which NCCL cannot use.
  virtual void release_cached_memory() = 0;
  /// The most GPU memory that tensors have held.
  [[nodiscard]] virtual std::int64_t peak_memory_bytes() const = 0;
  [[nodiscard]] virtual std::map<std::string, std::string> versions() const = 0;
};

/// CUDA's, or null in a build without it.
std::unique_ptr<GpuBackend> make_built_in_backend();

/// The backend of this process: the built-in one, unless a test has put another in its place.
std::unique_ptr<GpuBackend>& gpu_backend();

/// The end of the work queued so far on this process's device. On a CPU, that is now.
std::unique_ptr<Mark> mark_now();
std::unique_ptr<Mark> mark_on_host();

}  // namespace nlptrain::ops
