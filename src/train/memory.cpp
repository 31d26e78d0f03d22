#include "nlptrain/train/memory.h"

#include <algorithm>

#include "nlptrain/core/system.h"
#include "nlptrain/nn/keeping.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/products.h"

namespace nlptrain::train {

Hardware Hardware::present(int ranks, int ranks_on_node) {
  const std::optional<ops::Gpu>& gpu = ops::current_gpu();
  return {
      .ranks = ranks,
      .is_gpu = gpu.has_value(),
      .has_16_bits = gpu && ops::product_precision() != ops::Precision::kFloat32,
      .packs_weights = !gpu && ops::packs_weights(),
      .memory_bytes = gpu ? gpu->properties.memory_bytes / gpu->ranks_sharing
                          : std::min(memory_limit_bytes() / ranks_on_node, process_limit_bytes())};
}

Footprint::Footprint(const nn::Census& census, const Hardware& hardware, bool shards_layers,
                     const TrainConfig* training) {
  const std::int64_t ranks = hardware.ranks;
  const std::int64_t sharded = shards_layers ? census.trained_in_layers * nn::kFloatBytes : 0;
  const std::int64_t whole = census.trained * nn::kFloatBytes - sharded;
  const std::int64_t frozen_sharded = shards_layers ? census.frozen_bytes_in_layers : 0;
  const std::int64_t slots = shards_layers ? nn::Parameters::layer_slots(hardware.is_gpu) : 0;
  weights = whole + census.frozen_bytes - frozen_sharded + (sharded + frozen_sharded) / ranks;
  working = hardware.has_16_bits ? whole / 2 + slots * census.largest_layer * 2
                                 : slots * census.largest_layer * nn::kFloatBytes;
  if (hardware.packs_weights) working += training == nullptr ? whole / 2 : whole;
  if (training == nullptr) return;
  gradients = whole + sharded / ranks + (training->virtual_ranks > 0 ? whole / ranks : 0);
  working += slots * census.largest_trained_layer * nn::kFloatBytes;
  if (training->optimizer.method != optim::Method::kAdafactor)
    moments = 2 * (whole + sharded) / ranks;
}

bool shards_layers(const nn::Census& census, const Hardware& hardware, const TrainConfig& config,
                   bool trains) {
  if (config.sharding != Sharding::kAuto) return config.sharding == Sharding::kParameters;
  const auto bytes = [&](bool is_sharded) {
    return Footprint(census, hardware, is_sharded, trains ? &config : nullptr).total();
  };
  // A third of what the program leaves is for activations.
  const std::int64_t room = (hardware.memory_bytes - hardware.program_bytes()) / 3 * 2;
  return bytes(false) > room && bytes(true) < bytes(false);
}

std::int64_t tokens_that_fill(const Hardware& hardware, const Footprint& model,
                              std::int64_t bytes_per_token) {
  return std::max<std::int64_t>((hardware.memory_bytes - model.total()) / bytes_per_token, 0);
}

std::int64_t micro_batch_tokens(const TrainConfig& config, const Hardware& hardware,
                                std::int64_t filling_memory) {
  // Matmuls gain nothing from more rows than these.
  constexpr std::int64_t kEnoughOnCpu = 4096;
  constexpr std::int64_t kEnoughOnGpu = 65536;
  if (config.micro_batch_tokens > 0) return config.micro_batch_tokens;
  // The spare memory depends on the real rank count.
  if (config.virtual_ranks > 0) return kEnoughOnCpu;
  return std::clamp<std::int64_t>(filling_memory / 2, 1,
                                  hardware.is_gpu ? kEnoughOnGpu : kEnoughOnCpu);
}

}  // namespace nlptrain::train
