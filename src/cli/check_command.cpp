#include "delivery.h"
#include "job.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/sweep_plan.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/tools/check/check.h"
#include "nlptrain/tools/sweep/folder.h"

namespace nlptrain::cli {
namespace {

constexpr std::int64_t kMostRanks = 1 << 16;

// A config that names a model and no training data is one for `eval`.
tasks::Purpose purpose_of(const tasks::TaskSettings& task) {
  try {
    task.require_data(tasks::Purpose::kTrain);
    return tasks::Purpose::kTrain;
  } catch (const InputError&) {
    if (task.model().pretrained.empty()) throw;
  }
  blaming("with no training data, this is checked for eval",
          [&] { task.require_data(tasks::Purpose::kEvaluate); });
  return tasks::Purpose::kEvaluate;
}

std::int64_t planned_ranks(const Invocation& invocation) {
  std::int64_t ranks = invocation.ranks.size();
  if (const auto given = invocation.arguments.find("ranks"); given != invocation.arguments.end())
    blaming("--ranks", [&] { config::whole(ranks, 1, kMostRanks).set(given->second); });
  return ranks;
}

// On CPUs, as if each rank had a host like this one to itself.
train::Hardware planned_hardware(const Invocation& invocation, const ops::DeviceConfig& config,
                                 std::int64_t ranks) {
  double gibibytes = 80;
  const auto given = invocation.arguments.find("gpu_gb");
  const bool is_given = given != invocation.arguments.end();
  if (is_given)
    blaming("--gpu_gb",
            [&] { config::number(gibibytes, {.lowest = 0.001, .below = 1e6}).set(given->second); });
  if (!is_given && config.device != "cuda" && (config.device != "auto" || !ops::gpu_backend()))
    return {.ranks = ranks,
            .packs_weights = config.precision == "bf16" && kernels::has_bfloat16(),
            .memory_bytes = std::min(memory_limit_bytes(), process_limit_bytes())};
  return {.ranks = ranks,
          .is_gpu = true,
          .has_16_bits = config.precision != "fp32",
          .memory_bytes = std::llround(gibibytes * 0x1p30)};
}

std::vector<Layer> on_cpu(std::vector<Layer> layers, const train::Hardware& hardware) {
  if (hardware.is_gpu) layers.push_back({"", {{"device", "cpu"}, {"precision", "fp32"}}});
  return layers;
}

// Every example is taken to have the greatest length. Returns the number of warnings.
std::size_t check_memory(const Invocation& invocation, const std::vector<Layer>& layers,
                         std::int64_t ranks) {
  const Settings given(layers);
  const train::Hardware hardware = planned_hardware(invocation, given.common().hardware, ranks);
  remote::Sources sources(given.common().sources);
  Job job(invocation.session, invocation.ranks, on_cpu(layers, hardware));
  job.plan_only(hardware.is_gpu);
  const train::Run run = job.load_synthetic(sources, job.start_runtime());
  check::Findings findings{{fmt::format("model: {:.1f}M parameters",
                                        static_cast<double>(run.task.parameters().count()) / 1e6)}};
  check::examine_memory(run, hardware, findings);
  print(invocation.ranks, findings.text());
  return findings.warnings.size();
}

// Such a run would fail, but what it needs can be told all the same.
bool has_only_config(const Invocation& invocation, const fs::path& model) {
  return comm::json_from_root(invocation.ranks, [&] {
    std::error_code ignored;
    return Json(!model.empty() && fs::is_directory(model, ignored) &&
                io::files_below(model) == std::vector<std::string>{"config.json"});
  });
}

// Returns the number of warnings.
std::size_t check_run(const Invocation& invocation, std::vector<Layer> layers, std::int64_t ranks,
                      std::int64_t runs = 1) {
  const Settings given(layers);
  const tasks::Purpose purpose = purpose_of(given.task());
  const std::string& device = given.common().hardware.device;
  const check::Target target{planned_hardware(invocation, given.common().hardware, ranks), runs};
  layers = on_cpu(std::move(layers), target.hardware);
  remote::Sources sources(given.common().sources);
  if (purpose == tasks::Purpose::kEvaluate)
    layers.insert(layers.begin(),
                  model_layer(invocation.ranks, sources, given.task().model().pretrained));
  if (purpose == tasks::Purpose::kTrain)
    layers = resuming(invocation.ranks, layers, given.common().output_dir);
  Job job(invocation.session, invocation.ranks, layers);
  job.plan_only(target.hardware.is_gpu);
  const train::Run run = job.load(sources, job.start_runtime(), purpose);
  check::Findings findings;
  comm::on_root(invocation.ranks, [&] {
    check::examine_data(run.task, findings);
    findings.facts.push_back(fmt::format(
        "model: {:.1f}M parameters; {}", static_cast<double>(run.task.parameters().count()) / 1e6,
        given.task().model().pretrained.empty() ? "from scratch" : "every tensor loads"));
    if (purpose == tasks::Purpose::kTrain) {
      refuse_to_overwrite_models(given);
      check::examine_training(run, target, findings);
    } else {
      findings.warnings.emplace_back(
          "there is no training data, so this config is only fit for eval");
    }
    if (device == "cuda" && !ops::gpu_backend())
      findings.warnings.emplace_back(
          "device is cuda, and this build of nlptrain has no CUDA support");
  });
  print(invocation.ranks, findings.text());
  return findings.warnings.size();
}

// One trial stands for all that load the same model and data.
std::size_t check_sweep(const Invocation& invocation, const SweepPlan& plan,
                        const CommonSettings& common) {
  if (invocation.arguments.contains("ranks"))
    require_whole_groups(common.sweep, planned_ranks(invocation));
  std::size_t warnings = 0;
  for (const std::vector<std::size_t>& batch : plan.batches) {
    const sweep::Trial& trial = plan.trials[batch.front()];
    print(invocation.ranks, fmt::format("== {} trial(s) like {}\n", batch.size(), trial.name));
    std::vector<Layer> layers = plan.layers_of(batch.front());
    layers.push_back(
        {"sweep", {{"output_dir", sweep::trial_folder(common.output_dir, trial.name)}}});
    warnings += check_run(invocation, layers, common.sweep.ranks_per_trial, std::ssize(batch));
  }
  return warnings;
}

}  // namespace

void check_command(const Invocation& invocation) {
  const Layer file = config_layer(invocation);
  const Layer flags{"", invocation.overrides};
  const Settings settings({file, flags});
  const CommonSettings& common = settings.common();
  const std::int64_t ranks = planned_ranks(invocation);
  if (is_switched_on(invocation, "memory_only")) {
    print(invocation.ranks,
          fmt::format("{} warning(s)\n", check_memory(invocation, {file, flags}, ranks)));
    return;
  }
  if (const std::string& model = settings.task().model().pretrained;
      has_only_config(invocation, model)) {
    check_memory(invocation, {file, flags}, ranks);
    throw InputError(
        "model.pretrained: {} has no weights or tokenizer; --memory_only checks without them",
        model);
  }
  if (common.output_dir.empty()) throw InputError("output_dir: missing; name the run's folder");
  const Delivery delivery(invocation.ranks, common);
  const std::size_t warnings = common.sweep.is_given()
                                   ? check_sweep(invocation, SweepPlan::make(file, flags), common)
                                   : check_run(invocation, {file, flags}, ranks);
  print(invocation.ranks, fmt::format("no errors, {} warning(s)\n", warnings));
}

}  // namespace nlptrain::cli
