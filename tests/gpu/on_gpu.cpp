#include "gpu/on_gpu.h"

#ifdef NLPTRAIN_WITH_CUDA
#include <c10/cuda/CUDAFunctions.h>
#endif

#include <cstdlib>

#include "gpu/simulated/simulated.h"
#include "nlptrain/core/error.h"
#include "nlptrain/ops/gpu_backend.h"
#include "support/gpu_choice.h"
#include "support/ranks.h"

namespace nlptrain::testing {
namespace {

std::optional<ops::Gpu> find_gpu(std::string& absence) {
  if (gpu_is_simulated()) simulated::install();
  try {
    // So that NCCL lets the ranks share GPUs, if there are too few.
    if (ops::gpu_backend() && std::ssize(ops::gpu_backend()->visible()) < world().size()) {
      ::setenv("NCCL_HOSTID", fmt::format("rank-{}", world().rank()).c_str(), /*replace=*/1);
      ::setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/1);
      ::setenv("NCCL_IB_DISABLE", "1", /*replace=*/1);
    }
    // The tests are stricter than the self-test, which would also make the host wait.
    ops::choose_device(world(), {.device = "cuda", .gpu = {.self_test = false}});
    return ops::current_gpu();
  } catch (const Error& error) {
    absence = error.what();
  }
  return std::nullopt;
}

}  // namespace

void OnGpu::SetUp() {
  static std::string absence;
  static const std::optional<ops::Gpu> kFound = find_gpu(absence);
  if (!kFound) {
    skip_for_want_of_a_gpu(absence);
    return;
  }
  gpu_ = *kFound;
  use_gpu(ops::Precision::kFloat32);
}

void OnGpu::use_gpu(ops::Precision precision) const {
  ops::set_current_gpu(gpu_);
  // An older GPU has no bf16, and runs those cases in its own 16 bits.
  const bool is_absent =
      precision == ops::Precision::kBfloat16 && !gpu_.properties.is_ampere_or_later();
  ops::set_product_method({is_absent ? ops::Precision::kFloat16 : precision});
}

void OnGpu::use_cpu() {
  ops::set_current_gpu(std::nullopt);
  ops::set_product_method({});
}

void ForbidWaiting::set(bool forbidden) {
  simulated::forbid_waiting(forbidden);
#ifdef NLPTRAIN_WITH_CUDA
  using enum c10::cuda::SyncDebugMode;
  c10::cuda::warning_state().set_sync_debug_mode(forbidden ? L_ERROR : L_DISABLED);
#endif
}

}  // namespace nlptrain::testing
