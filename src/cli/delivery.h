#pragma once

#include <memory>
#include <string>
#include <vector>

#include "nlptrain/cli/common_settings.h"
#include "nlptrain/remote/destination.h"

namespace nlptrain::cli {

/// Copies what a command has made to `copy_to`, if that is set. Every method is collective.
class Delivery {
 public:
  /// Makes sure that it can, before any work.
  Delivery(const comm::Communicator& ranks, const CommonSettings& settings);

  /// Copies the `entries` of `output_dir` that exist, files or folders, in order.
  void copy(const std::vector<std::string>& entries) const;

 private:
  const comm::Communicator& ranks_;
  std::filesystem::path folder_;
  std::unique_ptr<remote::Destination> destination_;  // On the root.
};

/// What is worth copying of the run in `folder`, less its model. The results come last, so that
/// they show that all is there.
std::vector<std::string> run_records_in(const std::filesystem::path& folder);

}  // namespace nlptrain::cli
