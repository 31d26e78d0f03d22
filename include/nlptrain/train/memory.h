#pragma once

#include <cstdint>

#include "nlptrain/nn/parameters.h"
#include "nlptrain/train/config.h"

/// What a rank needs of its device's memory, and the settings that follow from that.
namespace nlptrain::train {

/// What a job runs on, or is planned to.
struct Hardware {
  std::int64_t ranks = 1;
  bool is_gpu = false;
  bool has_16_bits = false;       ///< A GPU's matmuls and activations do.
  bool packs_weights = false;     ///< A CPU keeps them in bf16 for each direction of a pass.
  std::int64_t memory_bytes = 0;  ///< Of a rank.

  /// LibTorch, MPI and the other libraries, once loaded. What CUDA itself takes of a GPU is
  /// unknown.
  [[nodiscard]] std::int64_t program_bytes() const { return is_gpu ? 0 : std::int64_t{200} << 20U; }

  /// From the memory installed, not the memory free: a resumed run must cut its steps the same way.
  static Hardware present(int ranks, int ranks_on_node);
};

/// The bytes of a model on one rank.
struct Footprint {
  std::int64_t weights = 0;
  std::int64_t gradients = 0;
  std::int64_t moments = 0;  ///< Adafactor's are too few to count.
  std::int64_t working = 0;  ///< The 16-bit copy of the weights, and the layers that are gathered.

  /// Without a `training` config, of the weights alone.
  Footprint(const nn::Census& census, const Hardware& hardware, bool shards_layers,
            const TrainConfig* training);

  [[nodiscard]] std::int64_t total() const { return weights + gradients + moments + working; }
};

/// Settles `train.shard`. `auto` shards the layers unless a whole model leaves enough room.
bool shards_layers(const nn::Census& census, const Hardware& hardware, const TrainConfig& config,
                   bool trains);

/// The tokens of a micro-batch that would take all the memory that a model leaves.
std::int64_t tokens_that_fill(const Hardware& hardware, const Footprint& model,
                              std::int64_t bytes_per_token);

/// Settles `train.micro_batch_tokens`.
std::int64_t micro_batch_tokens(const TrainConfig& config, const Hardware& hardware,
                                std::int64_t filling_memory);

}  // namespace nlptrain::train
