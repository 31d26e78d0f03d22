#pragma once

#include <vector>
#include "nlptrain/nn/block.h"
#include "nlptrain/nn/input.h"

namespace nlptrain::nn {

/// What a decoder attends to besides its input: an encoder's output, or in generation a cache.
struct Memory {
  at::Tensor states;
  data::PackedPtr sources;
  KvCache* cache = nullptr;
};

/// The layers of an encoder or a decoder, between its embeddings and its head. No model loops over
/// layers itself, so this is the one place for activation checkpointing and for gathering weights.
struct LayerStack {
  DropoutSite input_dropout;
  /// Each is [head size / 2]. There are none without rotary positions.
  std::vector<at::Tensor> rotary_frequencies;
  std::vector<Block> blocks;
  ops::Norm final_norm;  ///< Of pre-norm blocks.
  DropoutSite output_dropout;

  /// The last states of the input's `rows`, or of all its tokens.
  at::Tensor operator()(const at::Tensor& embedded, const Input& input,
                        const Memory& memory = {}) const;

  /// A cache for `beams` outputs from each of the memory's sources.
  [[nodiscard]] KvCache start_search(const Memory& memory, std::int64_t beams) const;

  // These need the parameters to be allocated.

  [[nodiscard]] bool is_trained() const { return blocks.back().is_trained(); }

  /// The matmuls of training on one example, forward and backward, at two operations per
  /// multiply-add. Padding, masked attention, gradients of frozen parts and recomputation do not
  /// count.
  [[nodiscard]] std::int64_t flops(const Lengths& lengths) const;

  /// What training holds at its peak for a token, and for a token of the source.
  [[nodiscard]] std::int64_t activation_bytes(const Keeping& keeping) const;
  [[nodiscard]] std::int64_t source_activation_bytes(const Keeping& keeping) const;
};

}  // namespace nlptrain::nn
