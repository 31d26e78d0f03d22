#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <optional>
#include <string>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/ops/device_config.h"
#include "nlptrain/ops/products.h"

/// Where this process computes. Like the thread count, that belongs to the process.
namespace nlptrain::ops {

struct GpuProperties {
  std::string name;
  std::string identity;  ///< The same for all processes that see this GPU, under whatever index.
  std::int64_t memory_bytes = 0;
  int major = 0;  ///< Of the compute capability.
  int minor = 0;

  /// Ampere brought both bfloat16 and what flash attention needs.
  [[nodiscard]] bool is_ampere_or_later() const { return major >= 8; }
};

struct Gpu {
  c10::Device device;
  GpuProperties properties;
  GpuConfig config;
  int ranks_sharing = 1;  ///< This one included.
  int index = 0;          ///< Among those that this rank sees.
  /// This rank sees no other GPU, though other ranks of its node have some.
  bool is_confined = false;
};

/// Gives each rank a GPU or leaves all on the CPU, logs the GPUs, and returns the precision. A
/// config that the hardware cannot meet is an InputError on all ranks. Collective.
Precision choose_device(const comm::Communicator& ranks, const DeviceConfig& config);

/// For a group of the ranks that `choose_device` was called on, and a config of the group's own.
/// Each rank keeps to the GPU that it was `given` then. Collective.
Precision reuse_device(const comm::Communicator& group, const DeviceConfig& config,
                       std::optional<Gpu> given);

/// Nothing on a CPU.
const std::optional<Gpu>& current_gpu();
void set_current_gpu(const std::optional<Gpu>& gpu);
c10::Device current_device();

/// Makes a GPU's kernels add in a fixed order, which is slower. A CPU's always do.
void set_deterministic(bool is_wanted);
bool is_deterministic();

}  // namespace nlptrain::ops
