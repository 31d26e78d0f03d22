#pragma once

#include <string>

#include "nlptrain/ops/products.h"

namespace nlptrain::ops {

/// Sets up this process for tensor work on `threads` threads. Call it before any such work:
/// under mpirun, LibTorch would silently settle on one thread.
void start_runtime(int threads, Precision precision);

std::string libtorch_version();

}  // namespace nlptrain::ops
