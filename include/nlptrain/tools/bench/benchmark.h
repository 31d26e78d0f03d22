#pragma once

#include <string>

#include "nlptrain/tools/bench/config.h"
#include "nlptrain/train/run.h"

/// Times training steps. docs/benchmarking.md describes the report's fields.
namespace nlptrain::bench {

/// Takes steps on the run's task, and returns the report. It writes no file. Collective.
Json run_benchmark(const train::Run& run, const Config& config);

/// The main figures of a report, as lines of text.
std::string summarise(const Json& report);

}  // namespace nlptrain::bench
