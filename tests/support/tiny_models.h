#pragma once

#include "nlptrain/models/registry.h"
#include "nlptrain/text/wordpiece.h"

namespace nlptrain::testing {

inline constexpr std::int64_t kTinyVocabulary = 20;

/// For a model from scratch, of `kTinyVocabulary` tokens.
inline models::Blueprint tiny_blueprint() {
  text::WordPieceDefinition words{.tokens = {"[UNK]", "[CLS]", "[SEP]"}};
  while (std::ssize(words.tokens) < kTinyVocabulary)
    words.tokens.push_back(std::to_string(words.tokens.size()));
  return {.tokenizer = std::make_shared<text::WordPiece>(words), .positions = 128};
}

template <class Interface>
std::shared_ptr<const Interface> tiny_model(nn::Parameters& parameters, models::Kind kind) {
  models::Choices choices{.layers = 3, .width = 12, .heads = 2, .feed_forward = 17};
  const std::shared_ptr<const models::Model> model =
      models::default_family(kind).make(parameters, tiny_blueprint(), choices);
  return std::dynamic_pointer_cast<const Interface>(model);
}

/// Allocates large weights, so that attention is far from uniform and a wrong key shows.
inline void draw_large_weights(nn::Parameters& parameters) {
  parameters.allocate();
  for (nn::NamedTensor tensor : parameters.tensors()) {
    tensor.deviation = 0.3F;
    nn::initialise(tensor, RandomKey(1));
  }
}

}  // namespace nlptrain::testing
