#pragma once

#include <vector>

#include "nlptrain/models/t5_config.h"
#include "nlptrain/nn/decoder.h"
#include "nlptrain/nn/weight_files.h"

namespace nlptrain::models {

/// The encoder and decoder of Raffel et al. (2020), with the tensor names of `transformers`.
class T5 {
 public:
  /// Freezing the encoder freezes the word embeddings too, which the decoder shares.
  T5(nn::Parameters& parameters, const T5Config& config, bool freezes_encoder = false);

  /// Whether the files have an output layer that is not the word embeddings. `transformers` 5 saves
  /// such a model with a config that says they are tied.
  static bool has_own_output(const nn::WeightFiles& files, const T5Config& config);
  static void load(const nn::Parameters& parameters, const nn::WeightFiles& files);

  /// What the output layer takes for all of `targets` at once, [target tokens, width].
  [[nodiscard]] at::Tensor decode(const data::PackedPtr& sources,
                                  const data::PackedPtr& targets) const;
  [[nodiscard]] const nn::Linear& output() const { return output_; }

  [[nodiscard]] nn::BeamCache start_search(const data::PackedPtr& sources,
                                           std::int64_t beams) const;
  /// The logits that follow `tokens`, one per row of the step that `cache` is at.
  at::Tensor next_logits(nn::BeamCache& cache, const std::vector<std::int64_t>& tokens) const;

 private:
  struct Encoder {
    nn::DropoutSite input_dropout;
    std::vector<nn::PreNormBlock> blocks;
    ops::Norm final_norm;
    nn::DropoutSite output_dropout;
  };

  [[nodiscard]] at::Tensor encode(const data::PackedPtr& sources) const;
  [[nodiscard]] at::Tensor scaled(const at::Tensor& states) const;

  bool scales_output_;
  at::Tensor words_;
  Encoder encoder_;
  nn::Decoder decoder_;
  nn::DropoutSite output_dropout_;
  nn::Linear output_;
};

}  // namespace nlptrain::models
