#pragma once

#include <memory>
#include <vector>

#include "nlptrain/cli/command_line.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/thread_layout.h"
#include "nlptrain/train/run.h"

namespace nlptrain::cli {

/// Settings, and the task that is loaded by them on a group of ranks.
class Job {
 public:
  Job(const comm::MpiSession& session, const comm::Communicator& ranks,
      const std::vector<Layer>& layers);

  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Chooses the threads and the device of this process. Collective.
  [[nodiscard]] comm::ThreadLayout start_runtime() const;

  /// Makes the task that is loaded one to be looked at, and not run.
  void plan_only(bool for_gpus) {
    is_dry_run_ = true;
    plans_for_gpus_ = for_gpus;
  }

  /// Loads the model and the data, once the runtime is started. Collective.
  train::Run load(remote::Sources& sources, const comm::ThreadLayout& layout,
                  tasks::Purpose purpose);

  /// Likewise with made-up data and weights, from the model's config alone.
  train::Run load_synthetic(remote::Sources& sources, const comm::ThreadLayout& layout);

 private:
  [[nodiscard]] tasks::Context context_for(remote::Sources& sources, tasks::Purpose purpose) const;
  train::Run load(const tasks::Context& context, const comm::ThreadLayout& layout);

  const comm::MpiSession& session_;
  const comm::Communicator& ranks_;
  Settings settings_;
  bool is_dry_run_ = false;
  bool plans_for_gpus_ = false;
  std::unique_ptr<train::Task> task_;
};

/// What `--config` names, if anything.
Layer config_layer(const Invocation& invocation);

/// The settings that a model was trained with, which are the defaults for using it. Collective.
Layer model_layer(const comm::Communicator& ranks, remote::Sources& sources,
                  const std::string& model);

/// If `folder` holds a run, the layers with what that run took from its data beneath them, so that
/// it goes on as it began, whatever a later release would make of the data. Collective.
std::vector<Layer> resuming(const comm::Communicator& ranks, std::vector<Layer> layers,
                            const std::filesystem::path& folder);

bool is_switched_on(const Invocation& invocation, const std::string& name);

/// Whether `--overwrite` is given, and applies. Collective.
bool asks_to_overwrite(const Invocation& invocation);

/// The `model/` of a run's folder; any other name as it is. Collective.
std::string model_in(const comm::Communicator& ranks, const std::string& name);

/// An InputError if a model that the run starts from lies where the run writes its own.
void refuse_to_overwrite_models(const Settings& settings);

}  // namespace nlptrain::cli
