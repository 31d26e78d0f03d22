#pragma once

#include <memory>
#include "nlptrain/models/blueprint.h"
#include "nlptrain/models/model.h"

namespace nlptrain::models {

/// The abstractive summariser of Liu and Lapata (2019): any encoder, and a Transformer decoder of
/// its width and vocabulary. The decoder's tensors are named as in `torch.nn.TransformerDecoder`.
class BertSumAbs final : public Seq2Seq {
 public:
  /// The decoder follows a learning-rate schedule of its own.
  static constexpr int kDecoderGroup = 1;

  /// Whether a `config.json` is of a whole summariser, and not just of an encoder.
  static bool is_stored_in(const Json& config) { return config.contains("decoder"); }

  /// Declares the decoder, for sequences of up to `target_positions`, and fills in its choices.
  BertSumAbs(nn::Parameters& parameters, std::shared_ptr<const Encoder> encoder,
             const Blueprint& blueprint, Choices& choices, std::int64_t target_positions);

  /// Starts the decoder's embeddings as a copy of the encoder's.
  void copy_embeddings_to_decoder() const;

  [[nodiscard]] nn::Input collate(const Tokens& tokens) const override {
    return encoder_->collate(tokens);
  }
  [[nodiscard]] const nn::LayerStack& encoder() const override { return encoder_->stack(); }
  [[nodiscard]] const nn::LayerStack& decoder() const override { return decoder_; }
  [[nodiscard]] const nn::Linear& output() const override { return output_; }
  [[nodiscard]] at::Tensor encode(const nn::Input& sources) const override {
    return (*encoder_)(sources);
  }
  [[nodiscard]] at::Tensor decode(const nn::Input& targets,
                                  const nn::Memory& memory) const override;

  /// It stays the encoder's config, so that `transformers` can load that.
  [[nodiscard]] Json config() const override;
  [[nodiscard]] Json tokenizer_config() const override { return encoder_->tokenizer_config(); }

 private:
  std::shared_ptr<const Encoder> encoder_;
  Json decoder_config_;
  nn::Linear output_;  // Tied to the decoder's embeddings.
  at::Tensor sinusoids_;
  nn::LayerStack decoder_;
};

}  // namespace nlptrain::models
