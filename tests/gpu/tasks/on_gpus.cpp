#include "gpu/tasks/on_gpus.h"

namespace nlptrain::testing {

const Outcome& probe() {
  static const Outcome kOutcome =
      Job(tiny_run(shared_folder() / "probe", {{"device", "cuda"}, {"train.max_steps", "1"}}),
          {.ranks = 3, .with_gpus = true})
          .wait();
  return kOutcome;
}

Launch on_gpus(int ranks) {
  Launch launch{.ranks = ranks, .with_gpus = true};
  if (ranks > 1 && probe().log.find("GPU(s) for them") != std::string::npos)
    launch.prelude = "export NCCL_HOSTID=rank-$rank NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1\n";
  return launch;
}

Words on_cuda(Words arguments, Flags flags) {
  flags.merge(Flags{{"device", "cuda"}, {"precision", "fp32"}});
  for (const std::string& flag : as_arguments(flags)) arguments.push_back(flag);
  return arguments;
}

Words tiny_bench(const Scratch& scratch, const Flags& flags) {
  const fs::path config = scratch.write("bench.json", R"({"task": "lm", "threads": 1,
      "model": {"layers": 1, "width": 8, "heads": 1}, "data": {"max_length": 64},
      "bench": {"vocabulary": 50, "steps": 3, "matrix_size": 32}})");
  return on_cuda({"bench", "--config", config, "--output", "-"}, flags);
}

}  // namespace nlptrain::testing
