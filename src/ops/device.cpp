#include "nlptrain/ops/device.h"

#include <ATen/Context.h>

#include <chrono>

#include "nlptrain/ops/gpu_backend.h"

namespace nlptrain::ops {
namespace {

std::optional<Gpu> chosen_gpu;

class ClockMark final : public Mark {
 public:
  void wait() const override {}
  [[nodiscard]] double seconds_since(const Mark& earlier) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const ClockMark&>(earlier).time_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace

std::unique_ptr<GpuBackend>& gpu_backend() {
  static std::unique_ptr<GpuBackend> backend = make_built_in_backend();
  return backend;
}

const std::optional<Gpu>& current_gpu() {
  return chosen_gpu;
}

void set_current_gpu(const std::optional<Gpu>& gpu) {
  chosen_gpu = gpu;
  if (gpu) at::globalContext().setAllowTF32CuBLAS(gpu->config.tf32);
}

c10::Device current_device() {
  return chosen_gpu ? chosen_gpu->device : c10::Device(c10::kCPU);
}

void set_deterministic(bool is_wanted) {
  // This is for flash attention's backward pass and for the gradients of embeddings.
  at::globalContext().setDeterministicAlgorithms(is_wanted && chosen_gpu, /*warn_only=*/false);
  at::globalContext().setDeterministicFillUninitializedMemory(false);
}

bool is_deterministic() {
  return at::globalContext().deterministicAlgorithms();
}

std::unique_ptr<Mark> mark_now() {
  return current_gpu() ? gpu_backend()->mark() : mark_on_host();
}

std::unique_ptr<Mark> mark_on_host() {
  return std::make_unique<ClockMark>();
}

}  // namespace nlptrain::ops
