#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "nlptrain/ops/gpu_backend.h"

/// All that the host asks of the simulated GPU passes through here, to be counted and captured.
namespace nlptrain::testing::simulated {

struct Tally {
  std::int64_t launches = 0;  ///< Of kernels, matmuls, LibTorch's operators, copies and graphs.
  std::int64_t allocations = 0;
  double device_seconds = 0;  ///< Spent on the simulation, and not by the host's own code.
};

Tally& tally();

/// Calls `work` on the simulation's time. What that asks of the GPU in turn does not count.
void simulate(const std::function<void()>& work);

/// One launch: `work` runs now, and a graph that is being captured keeps `again`, or else `work`.
void enqueue(const std::function<void()>& work, const std::function<void()>& again = {});

/// Whether the host's own code is running, and not the simulation's.
bool is_host_calling();
bool is_capturing();

/// With the fault "stubbed", kernels and the arithmetic of operators are left out.
bool is_stubbed();

/// As CUDA's, a graph keeps the addresses that it was captured with, and capturing changes no
/// memory outside the graphs' own.
std::unique_ptr<ops::GraphRecorder> make_graph_recorder();

}  // namespace nlptrain::testing::simulated
