#pragma once

#include <vector>

#include "nlptrain/models/bert.h"
#include "nlptrain/nn/decoder.h"

namespace nlptrain::models {

struct BertSumAbsConfig {
  BertConfig encoder;
  DecoderConfig decoder;
  bool freeze_encoder = false;
  std::int64_t target_positions = 0;  ///< The longest sequence the decoder will read.
};

/// Articles as the encoder reads them.
struct Sources {
  data::PackedPtr tokens;
  std::vector<std::int64_t> segments;
};

/// The abstractive summariser of Liu and Lapata (2019): BERT and a Transformer decoder. The
/// decoder's tensors have the names that `torch.nn.TransformerDecoder` gives them.
class BertSumAbs {
 public:
  static constexpr int kEncoderGroup = 0;
  static constexpr int kDecoderGroup = 1;

  BertSumAbs(nn::Parameters& parameters, const BertSumAbsConfig& config);

  /// Starts the decoder's embeddings as a copy of BERT's.
  void copy_embeddings_to_decoder() const;

  /// The decoder's last states for all of `targets` at once, [target tokens, width].
  [[nodiscard]] at::Tensor decode(const Sources& sources, const data::PackedPtr& targets) const;
  /// The output layer, which is tied to the decoder's embeddings.
  [[nodiscard]] const nn::Linear& output() const { return output_; }

  [[nodiscard]] nn::BeamCache start_search(const Sources& sources, std::int64_t beams) const;
  /// The logits that follow `tokens`, one per row of the step that `cache` is at.
  at::Tensor next_logits(nn::BeamCache& cache, const std::vector<std::int64_t>& tokens) const;

 private:
  [[nodiscard]] at::Tensor embed(const std::vector<std::int64_t>& ids,
                                 const std::vector<std::int64_t>& positions) const;

  Bert encoder_;
  nn::Linear output_;
  at::Tensor sinusoids_;
  nn::Decoder decoder_;
};

}  // namespace nlptrain::models
