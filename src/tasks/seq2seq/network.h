#pragma once

#include <string>
#include <vector>

#include "nlptrain/core/file.h"
#include "nlptrain/nn/beam_cache.h"
#include "nlptrain/tasks/seq2seq/codec.h"

namespace nlptrain::tasks::seq2seq {

/// An encoder and a decoder, with their weights and their tokenizer.
class Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  [[nodiscard]] virtual nn::Parameters& parameters() = 0;
  [[nodiscard]] virtual const Codec& codec() const = 0;

  /// What the output layer takes for all of `targets` at once.
  [[nodiscard]] virtual at::Tensor decode(const data::PackedPtr& sources,
                                          const data::PackedPtr& targets) const = 0;
  [[nodiscard]] virtual const nn::Linear& output() const = 0;
  [[nodiscard]] virtual nn::BeamCache start_search(const data::PackedPtr& sources,
                                                   std::int64_t beams) const = 0;
  /// The logits that follow `tokens`, one per row of the step that `cache` is at.
  virtual at::Tensor next_logits(nn::BeamCache& cache,
                                 const std::vector<std::int64_t>& tokens) const = 0;

  [[nodiscard]] virtual std::int64_t flops(std::int64_t source_tokens,
                                           std::int64_t target_tokens) const = 0;
  /// The floats that the backward pass keeps for a token of the dearer side.
  [[nodiscard]] virtual std::int64_t activations_per_token() const = 0;
  /// Writes `config.json` and the tokenizer.
  virtual void describe(const fs::path& folder) const = 0;
};

struct LoadedNetwork {
  std::unique_ptr<Network> network;
  std::string fingerprint;  ///< Of where it started from; only for training.
};

}  // namespace nlptrain::tasks::seq2seq
