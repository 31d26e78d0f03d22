#include <ATen/Context.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <utility>

#include "nccl_collectives.h"
#include "nlptrain/core/error.h"
#include "nlptrain/ops/gpu_backend.h"

namespace nlptrain::ops {
namespace {

cudaStream_t current_stream() {
  return c10::cuda::getCurrentCUDAStream().stream();
}

class CudaMark final : public Mark {
 public:
  CudaMark() {
    cudaEvent_t event = nullptr;
    C10_CUDA_CHECK(cudaEventCreate(&event));
    event_.reset(event);
    C10_CUDA_CHECK(cudaEventRecord(event, current_stream()));
  }

  void wait() const override { C10_CUDA_CHECK(cudaEventSynchronize(event_.get())); }
  [[nodiscard]] double seconds_since(const Mark& earlier) const override {
    float milliseconds = 0;
    C10_CUDA_CHECK(cudaEventElapsedTime(
        &milliseconds, dynamic_cast<const CudaMark&>(earlier).event_.get(), event_.get()));
    return milliseconds / 1e3;
  }

 private:
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
};

class CudaGraph final : public Graph {
 public:
  void replay() const override { graph->replay(); }

  std::unique_ptr<at::cuda::CUDAGraph> graph = std::make_unique<at::cuda::CUDAGraph>();
};

class CudaRecorder final : public GraphRecorder {
 public:
  Graphs capture(const std::function<void()>& work) override {
    // Starting a capture writes to the generator's state, which earlier replays may still read.
    C10_CUDA_CHECK(cudaStreamSynchronize(current_stream()));
    // The graphs' pool cannot take memory from LibTorch's cache.
    c10::cuda::CUDACachingAllocator::emptyCache();
    // The default stream cannot be captured.
    const c10::cuda::CUDAStreamGuard on_own_stream(stream_);
    begin();
    try {
      work();
    } catch (...) {
      abandon();
      throw;
    }
    end();
    C10_CUDA_CHECK(cudaStreamSynchronize(stream_.stream()));
    return std::exchange(graphs_, {});
  }

  void cut() override {
    const c10::cuda::CUDAStreamGuard on_own_stream(stream_);
    end();
    begin();
  }

 private:
  // Thread-local, because the watchdog and the checkpoint writer go on calling CUDA.
  void begin() {
    auto next = std::make_unique<CudaGraph>();
    next->graph->capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
    open_ = std::move(next);
  }

  void end() {
    std::unique_ptr<CudaGraph> whole = std::move(open_);
    whole->graph->capture_end();
    graphs_.push_back(std::move(whole));
  }

  void abandon() {
    try {
      if (open_) end();
    } catch (const c10::Error&) {
      // The work's own error says more.
      std::ignore = cudaGetLastError();
    }
    graphs_.clear();
  }

  c10::cuda::CUDAStream stream_ = c10::cuda::getStreamFromPool();
  c10::cuda::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  std::unique_ptr<CudaGraph> open_;
  Graphs graphs_;
};

// From CUDA's number for a version.
std::string version_text(int code) {
  return fmt::format("{}.{}", code / 1000, code / 10 % 100);
}

[[noreturn]] void explain_start_up_error(cudaError_t status) {
  if (const char* shown = std::getenv("CUDA_VISIBLE_DEVICES"); shown != nullptr && *shown == '\0')
    throw NoGpu("CUDA_VISIBLE_DEVICES is empty");
  if (status == cudaErrorNoDevice) throw NoGpu("{}", cudaGetErrorString(status));
  if (status != cudaErrorInsufficientDriver) throw Error("{}", cudaGetErrorString(status));

  // CUDA has one error for a driver that is old and for none at all.
  if (int driver = 0; cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0) {
    throw Error("the NVIDIA driver is for CUDA {}, and this build needs {}", version_text(driver),
                version_text(CUDART_VERSION));
  }
  if (std::error_code ignored; std::filesystem::exists("/dev/nvidiactl", ignored))
    throw Error("the node has NVIDIA devices, but the driver's libcuda.so.1 cannot be loaded");
  throw NoGpu("there is no NVIDIA driver");
}

GpuProperties properties_of(int index) {
  cudaDeviceProp found{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&found, index));
  GpuProperties gpu{.name = found.name,
                    .memory_bytes = static_cast<std::int64_t>(found.totalGlobalMem),
                    .major = found.major,
                    .minor = found.minor};
  for (const char byte : found.uuid.bytes)
    gpu.identity += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return gpu;
}

class CudaBackend final : public GpuBackend {
 public:
  [[nodiscard]] std::vector<GpuProperties> visible() const override {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess) explain_start_up_error(status);
    if (count == 0) explain_start_up_error(cudaErrorNoDevice);
    std::vector<GpuProperties> gpus;
    gpus.reserve(count);
    for (int index = 0; index < count; ++index) gpus.push_back(properties_of(index));
    return gpus;
  }

  at::Device open(int index) override {
    index_ = static_cast<c10::DeviceIndex>(index);
    // First, so that nothing leaves a context on GPU 0.
    C10_CUDA_CHECK(cudaSetDevice(index));
    at::globalContext().lazyInitDevice(at::kCUDA);
    return {at::kCUDA, index_};
  }

  void launch(const kernels::gpu::Kernel& kernel, const kernels::gpu::Grid& grid) override {
    kernels::gpu::launch_on_cuda(kernel, grid, current_stream());
  }

  [[nodiscard]] bool multiply(const kernels::gpu::Product& product) override {
    return kernels::gpu::multiply_on_cuda(product, current_stream());
  }

  [[nodiscard]] at::Tensor pinned_like(const at::Tensor& tensor) override {
    return at::empty(tensor.sizes(), at::TensorOptions(tensor.dtype()).pinned_memory(true));
  }

  void seed(std::uint64_t seed) override {
    at::Generator generator = at::cuda::detail::getDefaultCUDAGenerator(index_);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed);
  }

  [[nodiscard]] std::unique_ptr<Mark> mark() override { return std::make_unique<CudaMark>(); }

  [[nodiscard]] std::unique_ptr<GraphRecorder> graph_recorder() override {
    return std::make_unique<CudaRecorder>();
  }

  [[nodiscard]] std::unique_ptr<Collectives> connect(const comm::Communicator& ranks,
                                                     const comm::NcclOptions& options) override {
    return std::make_unique<gpu::NcclCollectives<comm::NcclGroup>>(ranks, options,
                                                                   current_stream());
  }

  void release_cached_memory() override {
    // A failed allocation leaves its error behind, for the next launch to find.
    std::ignore = cudaGetLastError();
    c10::cuda::CUDACachingAllocator::emptyCache();
  }

  [[nodiscard]] std::int64_t peak_memory_bytes() const override {
    // The first of the statistics is over all pools.
    return c10::cuda::CUDACachingAllocator::getDeviceStats(index_).allocated_bytes.front().peak;
  }

  [[nodiscard]] std::map<std::string, std::string> versions() const override {
    return {{"cuda", version_text(CUDART_VERSION)}, {"nccl", comm::nccl_version()}};
  }

 private:
  c10::DeviceIndex index_ = 0;
};

}  // namespace

std::unique_ptr<GpuBackend> make_built_in_backend() {
  return std::make_unique<CudaBackend>();
}

}  // namespace nlptrain::ops
