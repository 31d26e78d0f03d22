#pragma once

#include <string>
#include <string_view>

/// What is wrong with the simulated GPU. A process starts with the fault that
/// NLPTRAIN_SIMULATED_FAULT names:
///
///   a kernel's name   Its first block does not run.
///   matmul            The last row of a 16-bit matmul has the wrong sign.
///   no algorithm      cuBLASLt refuses every matmul.
///   flash masks       Flash attention's backward pass draws other dropout masks.
///   reduce-scatter    One sum is too large by one.
///   all-gather        One number is too large by one.
///   no peer access    NCCL fails to start.
///   stubbed           Nothing is computed, so that the host's own work can be timed.
///   little memory      Other processes hold all but 32 MiB.
namespace nlptrain::testing::simulated {

bool has_fault(std::string_view fault);
void plant_fault(std::string fault);

}  // namespace nlptrain::testing::simulated
