#pragma once

#include "../network.h"
#include "config.h"
#include "nlptrain/models/head.h"

namespace nlptrain::tasks::token_level {

/// An encoder with a head on every token. The head and the weights come with `load`.
class TokenModel : public Network {
 public:
  using HeadOf = models::ClassifierSpec (models::Encoder::*)() const;

  /// Settles the windows' length, by default `usual_length` or all the positions, and their
  /// overlap. Outside training, a model without that head is an InputError. Collective.
  TokenModel(const Context& context, Config& config, HeadOf head_of, std::int64_t usual_length);

  [[nodiscard]] std::int64_t max_length() const { return max_length_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  /// Of the stored head; 0 if there is none.
  [[nodiscard]] std::int64_t stored_outputs() const { return stored_outputs_; }

  /// Anything more that the task declares comes after this, and before `load`.
  void declare_head(std::int64_t outputs);
  /// Draws the weights that the files lack by design, and without `keeps_output` all from the
  /// output layer on. Collective.
  void load(const Context& context, bool keeps_output);

  [[nodiscard]] nn::Input collate(const models::Tokens& tokens) const {
    return encoder_->collate(tokens);
  }
  /// [tokens of all the inputs, outputs]
  [[nodiscard]] at::Tensor logits(const std::vector<nn::Input>& inputs) const;
  [[nodiscard]] std::int64_t flops(std::int64_t tokens) const;

  /// Writes `config.json`, with these additions, and the tokenizer.
  void describe(const fs::path& folder, Json config) const;

 private:
  TokenModel(const Context& context, const ModelFolder& files, Config& config, HeadOf head_of,
             std::int64_t usual_length);

  std::shared_ptr<const models::Encoder> encoder_ = model<models::Encoder>();
  models::ClassifierSpec spec_;
  std::int64_t max_length_ = 0;
  std::int64_t stride_ = 0;
  std::int64_t stored_outputs_ = 0;
  std::unique_ptr<const models::Head> head_;
};

}  // namespace nlptrain::tasks::token_level
