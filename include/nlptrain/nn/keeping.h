#pragma once

#include <cstdint>

namespace nlptrain::nn {

constexpr std::int64_t kFloatBytes = sizeof(float);

/// How activations are kept for the backward pass. The defaults take the most memory.
struct Keeping {
  std::int64_t element_bytes = kFloatBytes;  ///< Residual sums are float32 whatever this is.
  bool remakes = false;     ///< As on the CPU, a gated block keeps no output of a norm or gate.
  bool recomputes = false;  ///< Activation checkpointing.
};

}  // namespace nlptrain::nn
