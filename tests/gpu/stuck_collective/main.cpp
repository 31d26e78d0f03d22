// Queues an NCCL collective behind work that never ends, and waits for it as a step would.

#include <cuda_runtime_api.h>

#include <thread>

#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/comm/nccl_group.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"

int main() {
  using namespace nlptrain;
  constexpr int kSkipped = 77;
  constexpr double kTimeoutSeconds = 20;  // It must leave NCCL time to start.
  const comm::MpiSession session;
  log::start(true);
  void* memory = nullptr;
  if (const cudaError_t status = cudaMalloc(&memory, sizeof(float)); status != cudaSuccess) {
    log::info("no GPU was found: {}", cudaGetErrorString(status));
    return environment_variable("NLPTRAIN_REQUIRE_GPU") ? 1 : kSkipped;
  }
  comm::NcclGroup group(session.world(), {kTimeoutSeconds});
  cudaLaunchHostFunc(
      nullptr, [](void* /*unused*/) { std::this_thread::sleep_for(std::chrono::hours(1)); },
      nullptr);
  group.all_gather({static_cast<float*>(memory), 1}, nullptr);
  group.fence(nullptr)();
  cudaDeviceSynchronize();
  return 1;
}
