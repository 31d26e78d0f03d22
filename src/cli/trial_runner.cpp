#include "trial_runner.h"

#include "nlptrain/cli/failures.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/runtime.h"
#include "nlptrain/ops/self_test.h"

namespace nlptrain::cli {
namespace {

double mean_of(const train::Split& split, decltype(&train::Split::flops) measure) {
  constexpr std::int64_t kMostSamples = 1000;
  const std::int64_t samples = std::min(split.size(), kMostSamples);
  double total = 0;
  for (std::int64_t i = 0; i < samples; ++i)
    total += static_cast<double>((split.*measure)(i * split.size() / samples));
  return total / static_cast<double>(samples);
}

}  // namespace

TrialRunner::TrialRunner(const comm::MpiSession& session, const SweepPlan& plan,
                         const CommonSettings& common, const comm::ThreadLayout& layout)
    : session_(session),
      plan_(plan),
      output_dir_(common.output_dir),
      layout_(layout),
      sources_(common.sources, remote::Readers::kAnyRank) {}

void TrialRunner::with_run(const comm::Communicator& ranks, std::vector<Layer> layers,
                           const fs::path& folder,
                           const std::function<void(const train::Run&)>& use) {
  comm::ThreadLayout layout = layout_;
  if (const std::int64_t asked = Settings(layers).common().threads.value_or(0); asked > 0)
    layout.threads = static_cast<int>(asked);
  // With the threads in it, the trial's config.json gives the same bytes when it is run alone.
  layers.push_back({"sweep",
                    {{"output_dir", folder},
                     {"threads", layout.threads},
                     {"copy_to", nullptr},
                     {"export_zip", nullptr}}});
  Job job(session_, ranks, layers);
  ops::start_runtime(layout.threads,
                     ops::reuse_device(ranks, job.settings().common().hardware, gpu_));
  use(job.load(sources_, layout, tasks::Purpose::kTrain));
}

comm::Outcome TrialRunner::attempt(const comm::Communicator& ranks, const std::string& name,
                                   const std::function<void(const comm::Communicator&)>& work) {
  // The sweep reports the trial only once the group has agreed, and a peer may be busy for long.
  comm::Outcome outcome = comm::attempt(ranks, work, [&](const comm::Outcome& own) {
    if (ranks.size() == 1 || own.kind != comm::Outcome::Kind::kFailed) return;
    log::failure(fmt::format("{}: {} (rank {} on {})", name, plain_cause(own.message),
                             session_.world().rank(), host_name()));
  });
  if (!gpu_) return outcome;
  // Or a faulty GPU would take one trial after another, and fail each.
  if (const std::string& fault = ops::self_test::record().failure; !fault.empty())
    session_.abort(EXIT_FAILURE, fault);
  ops::gpu_backend()->release_cached_memory();
  return outcome;
}

Preview TrialRunner::preview(const comm::Communicator& ranks, std::size_t trial,
                             bool starts_afresh) {
  const fs::path folder =
      starts_afresh ? "" : sweep::trial_folder(output_dir_, plan_.trials[trial].name);
  Preview preview;
  preview.outcome = attempt(ranks, "preparing", [&](const comm::Communicator& own) {
    with_run(own, resuming(own, plan_.layers_of(trial), folder), output_dir_,
             [&](const train::Run& run) {
               preview.content = train::content_identity(run.task);
               preview.splits = train::split_fingerprints(run.task);
               const train::Split& split = *run.task.split("train");
               preview.examples = split.size();
               preview.tokens_per_example = mean_of(split, &train::Split::tokens);
               preview.flops_per_example = mean_of(split, &train::Split::flops);
             });
  });
  if (preview.outcome.kind == comm::Outcome::Kind::kStopped)
    throw comm::Stopped(preview.outcome.message);
  return preview;
}

sweep::Report TrialRunner::train(const comm::Communicator& group, std::size_t trial,
                                 const std::string& name) {
  const Stopwatch watch;
  const fs::path folder = sweep::trial_folder(output_dir_, name);
  const log::Diversion own_log(group.is_root());
  sweep::Report report{.trial = trial, .host = host_name()};
  const comm::Outcome outcome = attempt(group, name, [&](const comm::Communicator& own) {
    with_run(own, resuming(own, plan_.layers_of(trial), folder), folder, train::run_training);
    report.results =
        comm::json_from_root(own, [&] { return read_json_object(folder / "results.json"); });
  });
  if (outcome.has_failed()) {
    report.results = nullptr;
    report.error = describe_failure(outcome);
  }
  report.seconds = watch.seconds();
  return report;
}

std::string describe_failure(const comm::Outcome& outcome) {
  const std::string cause(plain_cause(outcome.message));
  return outcome.place.empty() ? cause : fmt::format("{} ({})", cause, outcome.place);
}

}  // namespace nlptrain::cli
