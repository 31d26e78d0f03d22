#pragma once

#include <optional>
#include <string>
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks {

/// What a pretrained model's files say of how it is to be used.
struct ModelAdvice {
  std::string origin;  ///< Its folder, for messages.
  Json config = Json::object();
  /// As `generate` in `transformers` would find them. None for a model that nlptrain exported,
  /// whose own settings say the same.
  Json generation = Json::object();
  std::optional<std::int64_t> max_length;  ///< Of an input, by its tokenizer.
};

/// Finds the model, downloading it if need be. There is no advice for one from scratch. Collective.
ModelAdvice read_model_advice(const Context& context, const ModelSource& source);

/// `Sources::model`, which refuses a model that cannot be run before it downloads the weights.
std::filesystem::path fetch_model(const comm::Communicator& ranks, remote::Sources& sources,
                                  const std::string& name, weights::ModelParts parts);

}  // namespace nlptrain::tasks
