#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "job.h"
#include "nlptrain/cli/sweep_plan.h"
#include "nlptrain/comm/attempt.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/tools/sweep/ledger.h"

namespace nlptrain::cli {

/// What loading a trial's model and data shows.
struct Preview {
  comm::Outcome outcome;
  Json content;  ///< As `train::content_identity` gives it.
  Json splits;   ///< As `train::split_fingerprints` does.
  std::int64_t examples = 0;
  double tokens_per_example = 0;
  double flops_per_example = 0;
};

/// Loads and trains a sweep's trials, in a process whose runtime is started.
class TrialRunner {
 public:
  TrialRunner(const comm::MpiSession& session, const SweepPlan& plan, const CommonSettings& common,
              const comm::ThreadLayout& layout);

  /// Loads the trial on all `ranks`, which fills the caches of every node. Collective.
  Preview preview(const comm::Communicator& ranks, std::size_t trial, bool starts_afresh);

  /// Trains it in the folder of this `name`. The report is whole on the root. Collective.
  sweep::Report train(const comm::Communicator& group, std::size_t trial, const std::string& name);

 private:
  /// `comm::attempt`, after which the GPU is ready for another trial.
  comm::Outcome attempt(const comm::Communicator& ranks, const std::string& name,
                        const std::function<void(const comm::Communicator&)>& work);
  void with_run(const comm::Communicator& ranks, std::vector<Layer> layers, const fs::path& folder,
                const std::function<void(const train::Run&)>& use);

  const comm::MpiSession& session_;
  const SweepPlan& plan_;
  fs::path output_dir_;
  comm::ThreadLayout layout_;
  std::optional<ops::Gpu> gpu_ = ops::current_gpu();
  remote::Sources sources_;
};

/// The message of an outcome that is a failure.
std::string describe_failure(const comm::Outcome& outcome);

}  // namespace nlptrain::cli
