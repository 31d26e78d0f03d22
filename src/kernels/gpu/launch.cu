// All that the kernels need of CUDA itself: the team, the 16-bit types and the launch.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kernels/gpu/activations.h"
#include "kernels/gpu/adamw.h"
#include "kernels/gpu/add_norm.h"
#include "kernels/gpu/cross_entropy.h"

namespace nlptrain::kernels::gpu {

NLPTRAIN_PORTABLE float widen(Element element, std::uint16_t bits) {
  return element == Element::kBfloat16 ? __bfloat162float(__ushort_as_bfloat16(bits))
                                       : __half2float(__ushort_as_half(bits));
}

NLPTRAIN_PORTABLE std::uint16_t narrow(Element element, float value) {
  return element == Element::kBfloat16 ? __bfloat16_as_ushort(__float2bfloat16_rn(value))
                                       : __half_as_ushort(__float2half_rn(value));
}

namespace {

constexpr int kWarp = 32;
constexpr int kMostThreads = 256;

// A block of whole warps.
class Block {
 public:
  __device__ int thread() const { return static_cast<int>(threadIdx.x); }
  __device__ int threads() const { return static_cast<int>(blockDim.x); }
  __device__ float sum(float value) const {
    return combine(value, [](float a, float b) { return a + b; });
  }
  __device__ float max(float value) const {
    return combine(value, [](float a, float b) { return fmaxf(a, b); });
  }

 private:
  template <class Pairwise>
  __device__ float combine(float value, Pairwise pairwise) const {
    __shared__ float by_warp[kMostThreads / kWarp];
    for (int distance = kWarp / 2; distance > 0; distance /= 2)
      value = pairwise(value, __shfl_xor_sync(0xffffffffU, value, distance));
    if (thread() % kWarp == 0) by_warp[thread() / kWarp] = value;
    __syncthreads();
    value = by_warp[0];
    for (int warp = 1; warp < threads() / kWarp; ++warp) value = pairwise(value, by_warp[warp]);
    __syncthreads();  // Before the next call writes.
    return value;
  }
};

template <class Op>
__global__ void __launch_bounds__(kMostThreads) run_block(const Op op) {
  run(op, Block(), blockIdx.x);
}

}  // namespace

void launch_on_cuda(const Kernel& kernel, const Grid& grid, void* stream) {
  const std::int64_t warps = (grid.columns + kQuad * kWarp - 1) / (kQuad * kWarp);
  const auto threads =
      static_cast<unsigned>(std::clamp<std::int64_t>(warps * kWarp, kWarp, kMostThreads));
  const auto blocks = static_cast<unsigned>(grid.blocks);
  std::visit(
      [&](const auto& op) {
        run_block<<<blocks, threads, 0, static_cast<cudaStream_t>(stream)>>>(op);
      },
      kernel);
  const cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) return;
  std::string message = std::string("CUDA error: ") + cudaGetErrorString(status);
  if (status == cudaErrorNoKernelImageForDevice)
    message += "; add this GPU to CMAKE_CUDA_ARCHITECTURES and build again";
  throw std::runtime_error(message);
}

}  // namespace nlptrain::kernels::gpu
