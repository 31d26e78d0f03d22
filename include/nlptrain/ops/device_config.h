#pragma once

#include <cstdint>
#include <string>

namespace nlptrain::ops {

enum class GpuTransport : std::uint8_t {
  kNccl,
  kMpi,  ///< Through host memory, which also lets ranks share a GPU.
};

struct GpuConfig {
  GpuTransport collectives = GpuTransport::kNccl;
  double bucket_megabytes = 32;   ///< Of gradients that are summed while the backward pass goes on.
  double timeout_seconds = 600;   ///< For a collective.
  bool tf32 = false;              ///< For float32 products.
  bool flash_attention = true;    ///< Where the precision and the GPU allow.
  bool graphs = false;            ///< Replay passes as CUDA graphs.
  bool search_on_device = false;  ///< Beam search runs ahead of the host.
  bool self_test = true;          ///< See self_test.h.
};

/// What to compute on, and in which precision.
struct DeviceConfig {
  std::string device = "auto";
  std::string precision = "auto";
  GpuConfig gpu;
};

}  // namespace nlptrain::ops
