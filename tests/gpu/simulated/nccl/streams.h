#pragma once

#include <functional>

#include "cuda_runtime_api.h"

namespace nlptrain::testing::simulated {

/// The default stream's work is done as it is queued. That of any other is done as late as a GPU
/// could: when the default stream waits for it. The host is then blocked, as it is in a driver.
void queue_on(cudaStream_t stream, std::function<void()> work);

}  // namespace nlptrain::testing::simulated
