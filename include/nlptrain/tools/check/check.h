#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nlptrain/train/memory.h"
#include "nlptrain/train/run.h"

/// What can be known of a run without taking a step. Nothing here communicates or writes.
namespace nlptrain::check {

struct Findings {
  std::vector<std::string> facts;
  std::vector<std::string> warnings;

  /// Facts, then warnings, a line each.
  [[nodiscard]] std::string text() const;
};

/// What the run will be launched on.
struct Target {
  train::Hardware hardware;
  std::int64_t runs = 1;  ///< How many like it share the disk, as a sweep's trials do.
};

/// Rows, labels, lengths and overlap.
void examine_data(const train::Task& task, Findings& findings);

void examine_memory(const train::Run& run, const train::Hardware& hardware, Findings& findings);

/// The memory and the disk.
void examine_needs(const train::Run& run, const Target& target, Findings& findings);

/// The schedule, and those. What training would refuse is an InputError.
void examine_training(const train::Run& run, const Target& target, Findings& findings);

}  // namespace nlptrain::check
