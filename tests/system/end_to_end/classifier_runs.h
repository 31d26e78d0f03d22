#pragma once

#include <string>
#include <vector>

#include "system/end_to_end/runs.h"

/// Tiny runs on the built-in classification sample.
namespace nlptrain::testing {

/// What `nlptrain init classification` wrote.
const fs::path& messages();

/// The header and the first `count` rows of the sample's training file.
std::vector<std::string> message_rows(int count);
std::string as_file(const std::vector<std::string>& lines);

/// The arguments of a run with one small layer and dropout, which logs each step.
Words classifier_run(const fs::path& output_dir, Flags changes = {});

/// A finished run that has learnt the sample.
const fs::path& trained_classifier();

}  // namespace nlptrain::testing
