#include "nlptrain/train/memory.h"

#include <algorithm>

#include "nlptrain/checkpoint/checkpoints.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/tools/check/check.h"
#include "nlptrain/train/plan.h"
#include "sizes.h"

namespace nlptrain::check {
namespace {

struct Pass {
  std::int64_t tokens = 0;
  std::int64_t labels = 0;
};

// Among the first steps.
Pass largest_pass(const train::Run& run, std::int64_t ranks, std::int64_t budget) {
  constexpr std::int64_t kStepsLookedAt = 100;
  const train::Split& split = *run.task.split("train");
  const data::Cost tokens = std::bind_front(&train::Split::tokens, &split);
  const std::int64_t virtual_ranks = run.config.train.virtual_ranks;
  data::Sampler sampler = train::sampler_for(split, run.config);
  data::Indices largest;
  for (std::int64_t step = 0; step < std::min(kStepsLookedAt, sampler.steps_per_epoch()); ++step) {
    for (const data::Indices& micro_batch :
         train::micro_batches_of(sampler.plan(step).examples, tokens,
                                 virtual_ranks > 0 ? virtual_ranks : ranks, budget)) {
      if (data::total_cost(micro_batch, tokens) > data::total_cost(largest, tokens))
        largest = micro_batch;
    }
  }
  return {data::total_cost(largest, tokens), split.labels_in(largest)};
}

std::int64_t activation_bytes(const train::Run& run, const train::Hardware& hardware,
                              const Pass& pass) {
  const nn::Keeping keeping{.element_bytes = hardware.has_16_bits ? 2 : nn::kFloatBytes,
                            .remakes = !hardware.is_gpu,
                            .recomputes = run.config.train.recompute};
  // Logits exist a chunk of rows at a time.
  const std::int64_t rows = std::min<std::int64_t>(pass.labels, hardware.is_gpu ? 4096 : 512);
  return pass.tokens * run.task.activation_bytes(keeping) +
         rows * run.task.output_vocabulary() * keeping.element_bytes;
}

}  // namespace

void examine_memory(const train::Run& run, const train::Hardware& hardware, Findings& findings) {
  const train::TrainConfig& config = run.config.train;
  const nn::Census census = run.task.parameters().census();
  const bool shards = train::shards_layers(census, hardware, config, /*trains=*/true);
  const train::Footprint model(census, hardware, shards, &config);
  const Pass pass =
      largest_pass(run, hardware.ranks,
                   train::micro_batch_tokens(
                       config, hardware,
                       train::tokens_that_fill(hardware, model, run.task.activation_bytes({}))));
  const std::int64_t activations = activation_bytes(run, hardware, pass);
  const std::int64_t total = model.total() + activations + hardware.program_bytes();
  findings.facts.push_back(fmt::format("memory: about {} per {}, with {} rank(s)", size_of(total),
                                       hardware.is_gpu ? "GPU" : "rank", hardware.ranks));
  findings.facts.push_back(
      fmt::format("  weights {}, gradients {}, optimizer {}, activations {} for {} tokens a pass",
                  size_of(model.weights + model.working), size_of(model.gradients),
                  size_of(model.moments), size_of(activations), pass.tokens));
  findings.facts.push_back(
      fmt::format("  train.shard is {}, for {} a {}", shards ? "parameters" : "optimizer",
                  size_of(hardware.memory_bytes), hardware.is_gpu ? "GPU" : "rank"));
  if (config.save_in_background) {
    const train::Footprint whole(census, {}, /*shards_layers=*/false, &config);
    const std::int64_t state =
        whole.moments + (run.task.parameters().lora() != nullptr ? whole.gradients : whole.weights);
    const bool is_shared_out =
        hardware.ranks > 1 && (shards || state > checkpoint::kLargestOneFileBytes);
    findings.facts.push_back(
        fmt::format("  {} host needs {} more, for the copy that is being saved",
                    is_shared_out ? "each rank's" : "rank 0's",
                    size_of(state / (is_shared_out ? hardware.ranks : 1))));
  }
  if (total > hardware.memory_bytes) {
    findings.warnings.push_back(fmt::format("one rank needs more memory than {} {}",
                                            hardware.is_gpu ? "a GPU's" : "this host's",
                                            size_of(hardware.memory_bytes)));
  }
}

}  // namespace nlptrain::check
