#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/stack.h>

#include <cstdint>
#include <functional>

#include "nlptrain/kernels/gpu/kernels.h"

namespace c10 {
class OperatorHandle;
}

namespace torch {
class Library;
}

/// A GPU made of the CPU, so that the GPU path is tested on machines that have none.
///
/// It is a LibTorch device of its own, and as strict as CUDA: its tensors do not mix with the
/// host's, and its fresh memory is NaN. It runs the kernels' own source, and `comm::NcclGroup`'s.
/// It cannot show that CUDA, cuBLAS, flash attention or NCCL behave as it assumes, nor anything
/// about speed.
namespace nlptrain::testing::simulated {

constexpr std::int64_t kMemoryBytes = std::int64_t{8} << 30U;

inline at::Device device() {
  return {at::kPrivateUse1, 0};
}

/// Puts the simulation in place of the built-in backend. It has four GPUs, or as many as
/// `CUDA_VISIBLE_DEVICES` names.
void install();

/// While set, anything that would make the host wait for the GPU throws, except waiting for a mark.
void forbid_waiting(bool forbidden);

// Its parts.

void register_device();
at::Tensor pinned_like(const at::Tensor& tensor);
/// A CPU tensor on the same memory.
at::Tensor peek(const at::Tensor& tensor);
/// A copy on the device that does not count as waiting.
at::Tensor place(const at::Tensor& tensor);
std::int64_t peak_memory_bytes();
/// Returns what puts the present contents of all memory back, but for the graphs' own.
std::function<void()> snapshot_memory();
/// Launches an operator that `run` stands in for.
void enqueue_operator(const c10::OperatorHandle& op, torch::jit::Stack* stack,
                      void (*run)(const c10::OperatorHandle&, torch::jit::Stack*));

/// The operators that LibTorch has for CUDA alone.
void register_cuda_operators(torch::Library& library);
void seed_flash_attention(std::uint64_t seed);

void run_kernel(const kernels::gpu::Kernel& kernel, const kernels::gpu::Grid& grid);

}  // namespace nlptrain::testing::simulated
