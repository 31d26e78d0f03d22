#pragma once

#include <memory>
#include <string>

#include "nlptrain/models/bertsumabs.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/summarization/codec.h"
#include "nlptrain/tasks/summarization/config.h"

namespace nlptrain::tasks::summarization {

/// A model with its weights and its tokenizer.
struct Summariser {
  Summariser(Codec given_codec, const models::BertSumAbsConfig& given_shape)
      : codec(std::move(given_codec)), shape(given_shape), model(parameters, shape) {}

  Codec codec;
  models::BertSumAbsConfig shape;
  nn::Parameters parameters;
  models::BertSumAbs model;
  std::string fingerprint;

  /// Writes `config.json` and the tokenizer.
  void describe(const fs::path& folder) const;
};

/// Loads the pretrained model, drawing whatever it lacks by design: a BERT has no decoder, and a
/// model from scratch has nothing. Fills in what `config.model` left open. Collective.
std::unique_ptr<Summariser> load_summariser(const Context& context, Config& config);

}  // namespace nlptrain::tasks::summarization
