#include <ATen/Context.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>

#include <mutex>

#include "nlptrain/comm/nccl_group.h"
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

class NcclCollectives final : public Collectives {
 public:
  NcclCollectives(const comm::Communicator& ranks, double timeout_seconds)
      : group_(ranks, timeout_seconds) {}

  void reduce_scatter(const at::Tensor& buffer) override {
    group_.reduce_scatter(device_floats_of(buffer), current_stream());
  }
  void all_gather(const at::Tensor& buffer) override {
    group_.all_gather(device_floats_of(buffer), current_stream());
  }
  void join() override { group_.join(current_stream()); }

 private:
  static std::span<float> device_floats_of(const at::Tensor& tensor) {
    if (!tensor.is_cuda() || !tensor.is_contiguous())
      throw Error("expected a contiguous CUDA tensor");
    return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
  }

  comm::NcclGroup group_;
};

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
    if (status == cudaErrorInsufficientDriver)
      throw InputError("there is no NVIDIA driver, or it is too old for CUDA {}", cuda_version());
    if (status != cudaSuccess || count == 0)
      throw InputError("{}",
                       cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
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

  void multiply(const kernels::gpu::Product& product) override {
    kernels::gpu::multiply_on_cuda(product, current_stream());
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

  [[nodiscard]] std::unique_ptr<Collectives> connect(const comm::Communicator& ranks,
                                                     double timeout_seconds) override {
    return std::make_unique<NcclCollectives>(ranks, timeout_seconds);
  }

  [[nodiscard]] std::int64_t peak_memory_bytes() const override {
    // The first of the statistics is over all pools.
    return c10::cuda::CUDACachingAllocator::getDeviceStats(index_).allocated_bytes.front().peak;
  }

  [[nodiscard]] std::map<std::string, std::string> versions() const override {
    return {{"cuda", cuda_version()}, {"nccl", comm::nccl_version()}};
  }

 private:
  static std::string cuda_version() {
    return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION / 10 % 100);
  }

  c10::DeviceIndex index_ = 0;
};

}  // namespace

std::unique_ptr<GpuBackend> make_built_in_backend() {
  return std::make_unique<CudaBackend>();
}

}  // namespace nlptrain::ops
