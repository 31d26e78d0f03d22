// What a GPU's host does in a training step, on the simulated GPU with its kernels stubbed out. It
// takes a config as `nlptrain bench` does, and prints the means of a step as JSON.

#include <iostream>

#include "gpu/simulated/faults.h"
#include "gpu/simulated/queue.h"
#include "gpu/simulated/simulated.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/ops/runtime.h"
#include "nlptrain/train/stepper.h"

namespace nlptrain {
namespace {

namespace simulated = testing::simulated;

Json measure_host(const comm::Communicator& ranks, const Json& config) {
  cli::Settings settings({{"", config}});
  simulated::install();
  simulated::plant_fault("stubbed");
  ops::choose_device(ranks, settings.common().hardware);
  ops::start_runtime(/*threads=*/1, ops::Precision::kBfloat16);

  const std::int64_t warm_up = config.at("bench").at("warmup_steps");
  const std::int64_t steps = config.at("bench").at("steps");
  train::RunConfig run = settings.common().run;
  run.train.max_steps = warm_up + steps;
  settings.synthetic().examples = (warm_up + steps) * run.train.batch_size;
  remote::Sources sources{remote::Config()};
  const auto task = settings.task().load({.ranks = ranks,
                                          .seed = run.seed,
                                          .cache_folder = config.at("cache_dir").get<std::string>(),
                                          .sources = sources,
                                          .synthetic = &settings.synthetic(),
                                          .train = run.train});
  train::Stepper stepper(ranks, *task, run, /*ranks_on_node=*/1);
  checkpoint::RunState state;
  while (state.step < warm_up) stepper.step(state);

  simulated::tally() = {};
  const Stopwatch watch;
  while (state.step < stepper.last_step()) stepper.step(state);
  const auto [launches, allocations, device_seconds] = simulated::tally();
  const auto count = static_cast<double>(steps);
  return {{"launches", static_cast<double>(launches) / count},
          {"allocations", static_cast<double>(allocations) / count},
          {"seconds", (watch.seconds() - device_seconds) / count}};
}

}  // namespace
}  // namespace nlptrain

int main(int count, char** arguments) try {
  if (count != 2) throw nlptrain::Error("usage: nlptrain-gpu-host CONFIG");
  const nlptrain::comm::MpiSession session;
  nlptrain::log::start(/*speaks=*/true);
  std::cout << nlptrain::measure_host(session.world(), nlptrain::read_json_object(arguments[1]))
            << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
