// The commands that train a model: train and bench.

#include "delivery.h"
#include "job.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/tools/bench/benchmark.h"
#include "nlptrain/tools/check/check.h"
#include "nlptrain/weights/model_zip.h"
#include "output_file.h"

namespace nlptrain::cli {
namespace {

// Launched again, a finished run changes nothing.
void export_zip_once(const fs::path& folder) {
  const fs::path zip = folder / runs::kModelZip;
  if (!fs::exists(zip) || fs::last_write_time(zip) < fs::last_write_time(folder / runs::kResults))
    weights::write_model_zip(folder / runs::kModel, zip);
}

void log_findings(const train::Run& run) {
  const train::Hardware hardware = train::Hardware::present(run.ranks.size(), run.ranks_on_node);
  check::Findings findings;
  check::examine_data(run.task, findings);
  check::examine_needs(run, {hardware}, findings);
  for (const std::string& fact : findings.facts) log::info("{}", fact);
  for (const std::string& warning : findings.warnings) log::warn("{}", warning);
}

fs::path bench_output(const Invocation& invocation, const fs::path& output_dir) {
  const auto given = invocation.arguments.find("output");
  if (given != invocation.arguments.end()) return given->second;
  if (output_dir.empty())
    throw InputError("output_dir: missing; name a folder for bench.json, or give --output");
  return output_dir / "bench.json";
}

}  // namespace

void train_command(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  std::vector<Layer> layers{config_layer(invocation), {"", invocation.overrides}};
  const bool overwrites = asks_to_overwrite(invocation);
  if (!overwrites) layers = resuming(ranks, layers, Settings(layers).common().output_dir);
  Job job(invocation.session, ranks, layers);
  const CommonSettings& common = job.settings().common();
  const fs::path& folder = common.run.output_dir;
  if (folder.empty()) throw InputError("output_dir: missing; name the run's folder");
  job.settings().task().require_data(tasks::Purpose::kTrain);
  if (common.sweep.is_given())
    log::warn("this is one run; `nlptrain sweep` runs the config's sweep");
  schedule_stop(common.deadlines);
  log_how_to_stop();
  comm::on_root(ranks, [&] {
    refuse_to_overwrite_models(job.settings());
    runs::refuse_foreign_files(folder, {.trains = true, .zips = common.export_zip});
  });
  const Delivery delivery(ranks, common);
  remote::Sources sources(common.sources);

  train::Run run = job.load(sources, job.start_runtime(), tasks::Purpose::kTrain);
  run.config.overwrites = overwrites;
  // A resumed run has been told, and its launch may be short.
  if (!common.is_resuming) comm::on_root(ranks, [&] { log_findings(run); });
  train::run_training(run);
  std::vector<std::string> entries = run_records_in("");
  entries.insert(entries.begin(), runs::kModel);
  if (run.task.parameters().lora() != nullptr) entries.insert(entries.begin(), runs::kAdapter);
  if (common.export_zip) {
    comm::on_root(ranks, [&] { export_zip_once(folder); });
    entries.insert(entries.begin(), runs::kModelZip);
  }
  delivery.copy(entries);
}

void bench_command(const Invocation& invocation) {
  const comm::Communicator& ranks = invocation.ranks;
  Job job(invocation.session, ranks, {config_layer(invocation), {"", invocation.overrides}});
  const CommonSettings& common = job.settings().common();
  const fs::path output = bench_output(invocation, common.run.output_dir);
  comm::on_root(ranks, [&] {
    if (!invocation.arguments.contains("output"))
      runs::refuse_foreign(output, runs::is_own_results(output));
    const auto config = invocation.arguments.find("config");
    check_output_file(output, config == invocation.arguments.end()
                                  ? std::vector<fs::path>()
                                  : std::vector<fs::path>{config->second});
  });

  remote::Sources sources(common.sources);
  const Json report =
      bench::run_benchmark(job.load_synthetic(sources, job.start_runtime()), common.bench);
  const std::string summary = bench::summarise(report);
  // First, since a line of the log that followed the report could take a piece out of it.
  if (output == "-") log::info("finished\n{}", trim(summary));
  comm::on_root(ranks, [&] { write_output_file(output, to_document(report)); });
  if (output == "-") return;
  log::info("finished; the report is in {}", output.string());
  print(ranks, summary);
}

}  // namespace nlptrain::cli
