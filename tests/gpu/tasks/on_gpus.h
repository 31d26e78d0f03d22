#pragma once

#include "system/end_to_end/runs.h"

namespace nlptrain::testing {

/// If the node has too few GPUs, the ranks share them, and NCCL takes them for different hosts.
Launch on_gpus(int ranks = kAlone);

/// One step of the tiny run on three ranks, each of which asks for a GPU of its own.
const Outcome& probe();

/// In fp32, unless `flags` say otherwise.
Words on_cuda(Words arguments, Flags flags = {});

/// `nlptrain bench` on a tiny language model.
Words tiny_bench(const Scratch& scratch, const Flags& flags);

}  // namespace nlptrain::testing
