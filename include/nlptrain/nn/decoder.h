#pragma once

#include <vector>

#include "nlptrain/nn/beam_cache.h"
#include "nlptrain/nn/blocks.h"

namespace nlptrain::nn {

/// A stack of decoder blocks, between its embeddings and its output layer. `memory` is the
/// encoder's output for `sources`.
struct Decoder {
  DropoutSite input_dropout;
  std::vector<DecoderBlock> blocks;
  ops::Norm final_norm;

  /// The last states for all of `targets` at once.
  [[nodiscard]] at::Tensor decode(const at::Tensor& embedded, const data::PackedPtr& targets,
                                  const at::Tensor& memory, const data::PackedPtr& sources) const;

  [[nodiscard]] BeamCache start_search(const at::Tensor& memory, const data::Packed& sources,
                                       std::int64_t beams) const;
  /// The last states for the rows of the step that `cache` is at.
  at::Tensor step(const at::Tensor& embedded, BeamCache& cache) const;
};

}  // namespace nlptrain::nn
