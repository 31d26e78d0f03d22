// All that the kernels need of CUDA itself: the team, a few instructions and the launch.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kernels/gpu/activations.h"
#include "kernels/gpu/adafactor.h"
#include "kernels/gpu/adamw.h"
#include "kernels/gpu/add_norm.h"
#include "kernels/gpu/attention.h"
#include "kernels/gpu/beam_search.h"
#include "kernels/gpu/cross_entropy.h"
#include "kernels/gpu/rotary.h"
#include "kernels/gpu/short_attention.h"

namespace nlptrain::kernels::gpu {

NLPTRAIN_PORTABLE float widen(Element element, std::uint16_t bits) {
  return element == Element::kBfloat16 ? __bfloat162float(__ushort_as_bfloat16(bits))
                                       : __half2float(__ushort_as_half(bits));
}

NLPTRAIN_PORTABLE std::uint32_t narrow(Element element, float first, float second) {
  if (element == Element::kBfloat16) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(first, second);
    return reinterpret_cast<const std::uint32_t&>(pair);
  }
  const __half2 pair = __floats2half2_rn(first, second);
  return reinterpret_cast<const std::uint32_t&>(pair);
}

// `__expf` and `__fdividef` would spend several instructions on subnormal numbers.
NLPTRAIN_PORTABLE float quick_exp(float x) {
  float result = x * std::numbers::log2e_v<float>;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(result));
  return result;
}

NLPTRAIN_PORTABLE float quick_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

NLPTRAIN_PORTABLE void add_to(float* target, float value) {
  atomicAdd(target, value);
}

NLPTRAIN_PORTABLE void add_to(float* aligned_target, const Floats<4>& values) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(reinterpret_cast<float4*>(aligned_target),
            make_float4(values[0], values[1], values[2], values[3]));
#else
  for (int lane = 0; lane < 4; ++lane) atomicAdd(aligned_target + lane, values[lane]);
#endif
}

namespace {

constexpr int kWarp = 32;
constexpr int kMostThreads = 512;

// A block of whole warps.
class Block {
 public:
  __device__ int thread() const { return static_cast<int>(threadIdx.x); }
  __device__ int threads() const { return static_cast<int>(blockDim.x); }
  __device__ void meet() const { __syncthreads(); }
  template <int kCount>
  __device__ Floats<kCount> sum(const Floats<kCount>& values) const {
    return combine(values, [](float a, float b) { return a + b; });
  }
  __device__ float sum(float value) const { return sum(Floats<1>{value})[0]; }
  __device__ float max(float value) const {
    return combine(Floats<1>{value}, [](float a, float b) { return fmaxf(a, b); })[0];
  }

 private:
  // Each barrier also keeps the next call from writing what this one has yet to read.
  template <int kCount, class Pairwise>
  __device__ Floats<kCount> combine(Floats<kCount> values, Pairwise pairwise) const {
    static_assert(kCount <= kWarp);
    __shared__ float by_warp[kMostThreads / kWarp][kCount];
    __shared__ float results[kCount];
    NLPTRAIN_UNROLL
    for (int i = 0; i < kCount; ++i) {
      for (int distance = kWarp / 2; distance > 0; distance /= 2)
        values[i] = pairwise(values[i], __shfl_xor_sync(0xffffffffU, values[i], distance));
    }
    if (threadIdx.x % kWarp == 0) {
      for (int i = 0; i < kCount; ++i) by_warp[threadIdx.x / kWarp][i] = values[i];
    }
    __syncthreads();
    if (thread() < kCount) {
      float result = by_warp[0][thread()];
      for (int warp = 1; warp < threads() / kWarp; ++warp)
        result = pairwise(result, by_warp[warp][thread()]);
      results[thread()] = result;
    }
    __syncthreads();
    for (int i = 0; i < kCount; ++i) values[i] = results[i];
    return values;
  }
};

// Asked of a multiprocessor, to limit the registers of a kernel that would take too many.
template <class Op>
constexpr int kBlocksAtOnce = std::is_same_v<Op, AddNormBackward> ? 2 : 0;

template <class Op>
__global__ void __launch_bounds__(kMostThreads, kBlocksAtOnce<Op>) run_block(const Op op) {
  run(op, Block(), blockIdx.x);
}

template <class Op>
void launch(const Op& op, const Grid& grid, cudaStream_t stream) {
  const std::int64_t warps = (grid.columns + Op::kLanes * kWarp - 1) / (Op::kLanes * kWarp);
  const auto threads =
      static_cast<unsigned>(std::clamp<std::int64_t>(warps * kWarp, kWarp, kMostThreads));
  run_block<<<static_cast<unsigned>(grid.blocks), threads, 0, stream>>>(op);
}

}  // namespace

void launch_on_cuda(const Kernel& kernel, const Grid& grid, void* stream) {
  std::visit([&](const auto& op) { launch(op, grid, static_cast<cudaStream_t>(stream)); }, kernel);
  const cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) return;
  std::string message = std::string("CUDA error: ") + cudaGetErrorString(status);
  if (status == cudaErrorNoKernelImageForDevice)
    message += "; add this GPU to CMAKE_CUDA_ARCHITECTURES and build again";
  throw std::runtime_error(message);
}

}  // namespace nlptrain::kernels::gpu
