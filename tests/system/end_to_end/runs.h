#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "system/end_to_end/job.h"

/// A tiny training run on the built-in sample, and ways to read what a run leaves.
namespace nlptrain::testing {

using Flags = std::map<std::string, std::string>;

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kTinySteps = 80;

/// For what several tests use. It lasts until the last test has run.
const Scratch& shared_folder();

Words as_arguments(const Flags& flags);

/// What `nlptrain init summarization` wrote, and `5.jsonl`, `7.jsonl` and `60.jsonl` with that many
/// of its rows.
const fs::path& sample();

/// The arguments of the tiny run, with dropout on. It logs each step, saves every 10 and validates
/// every 20.
Words tiny_run(const fs::path& output_dir, Flags changes = {});

struct FinishedRun {
  fs::path folder;
  Outcome outcome;
};

/// The tiny run on two ranks, made once. Tests that would change it take a copy.
const FinishedRun& unbroken_run();
/// A run that has learnt `7.jsonl` by heart and validates on it. Unlike the tiny run's, its
/// predictions differ from row to row, so a mix-up of rows shows.
const fs::path& memorising_run();
fs::path copy_of(const fs::path& run_folder, const Scratch& scratch);

std::vector<Json> json_lines(const fs::path& path);
/// One field of each `event` in the run's metrics.jsonl.
std::vector<double> curve(const fs::path& run_folder, const std::string& event,
                          const std::string& field);
/// Expects the run's first `steps` losses and gradient norms within 1e-4 of the unbroken run's.
void expect_the_unbroken_curve(const fs::path& run_folder, std::size_t steps);

std::string digest_of(const fs::path& file);
/// The names in a folder, hidden ones too, sorted.
Words names_in(const fs::path& folder);
/// The content and modification time of each file below a folder.
std::map<std::string, std::string> snapshot_of(const fs::path& folder);
std::size_t occurrences(const std::string& text, const std::string& part);

}  // namespace nlptrain::testing
