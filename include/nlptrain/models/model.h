#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>
#include "nlptrain/core/json.h"
#include "nlptrain/nn/layer_stack.h"
#include "nlptrain/nn/weight_files.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::models {

/// Token sequences as a task gives them to a model.
struct Tokens {
  data::PackedPtr sequences;
  std::vector<std::int64_t> segments;  ///< One per token, or none for all 0.
  std::vector<std::string> spellings;  ///< One per token, or none for those in the vocabulary.
};

/// Making a model declares its parameters, under the names that `transformers` gives them. It can
/// run, and count its FLOPs and activations, once they are allocated.
class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  /// On the host. For an encoder-decoder, these are the sources.
  [[nodiscard]] virtual nn::Input collate(const Tokens& tokens) const {
    return nn::Input::of(tokens.sequences);
  }

  /// Fills one of its tensors from a stored model.
  virtual void read(const nn::WeightFiles& files, const nn::NamedTensor& tensor) const {
    files.read(tensor.name, tensor.values);
  }

  /// Its `config.json`, and what its `tokenizer_config.json` needs besides the tokenizer's own.
  [[nodiscard]] virtual Json config() const = 0;
  [[nodiscard]] virtual Json tokenizer_config() const { return Json::object(); }

  /// The floats that the backward pass keeps.
  [[nodiscard]] virtual std::int64_t activations_per_token() const = 0;
};

/// A family's `...ForSequenceClassification`. Layers are named without `.weight` or `.bias`.
struct ClassifierSpec {
  std::string architecture;
  std::string hidden;  ///< Empty for no hidden layer.
  std::string output;
  bool has_bias = true;
  bool is_relu = false;  ///< Of the hidden layer; or else tanh.
  double input_dropout = 0;
  double hidden_dropout = 0;
};

/// A family's head over the vocabulary. A part without a name is not there.
struct LanguageHeadSpec {
  std::string architecture;
  std::string transform;  ///< A layer with GELU, which `norm` follows.
  std::string norm;
  double norm_epsilon = 0;
  std::string weight;  ///< Without one, the output layer is the word embeddings.
  std::string bias;
};

/// One stack of layers on its embeddings, on which a task puts a head.
class Backbone : public Model {
 public:
  struct Sizes {
    std::int64_t vocabulary = 0;
    std::int64_t width = 0;
    std::int64_t longest_sequence = 0;
    std::int64_t usual_sequence = longest_sequence;  ///< To train on, unless the user says.
  };

  [[nodiscard]] virtual Sizes sizes() const = 0;
  [[nodiscard]] virtual const nn::LayerStack& stack() const = 0;
  [[nodiscard]] virtual at::Tensor embed(const nn::Input& input) const = 0;
  /// Undefined for a model that has no such table.
  [[nodiscard]] virtual at::Tensor word_embeddings() const = 0;
  [[nodiscard]] virtual ClassifierSpec classifier() const = 0;
  [[nodiscard]] virtual LanguageHeadSpec language_head() const = 0;

  /// The position whose state stands for the whole sequence.
  [[nodiscard]] virtual std::int64_t pooled_position(std::span<const std::int64_t> ids,
                                                     std::optional<std::int64_t> padding) const = 0;

  /// [rows, width]. Only a causal decoder takes a cache.
  at::Tensor operator()(const nn::Input& input, nn::KvCache* cache = nullptr) const {
    return stack()(embed(input), input, {.cache = cache});
  }

  [[nodiscard]] Json tokenizer_config() const override {
    return {{"model_max_length", sizes().longest_sequence}};
  }
  [[nodiscard]] std::int64_t activations_per_token() const override {
    return stack().activations_per_token();
  }
};

/// Every token sees every other. The first stands for the sequence.
class Encoder : public Backbone {
 public:
  [[nodiscard]] std::int64_t pooled_position(std::span<const std::int64_t> /*ids*/,
                                             std::optional<std::int64_t> /*padding*/) const final {
    return 0;
  }
};

/// A token sees those before it. The last that is not padding stands for the sequence.
class CausalDecoder : public Backbone {
 public:
  [[nodiscard]] std::int64_t pooled_position(std::span<const std::int64_t> ids,
                                             std::optional<std::int64_t> padding) const final {
    std::int64_t position = std::ssize(ids) - 1;
    while (position > 0 && ids[position] == padding) --position;
    return position;
  }
};

/// An encoder, and a causal decoder that attends to it.
class Seq2Seq : public Model {
 public:
  /// The tokens that start and end a target.
  struct Markers {
    std::int64_t start = 0;
    std::int64_t end = 0;
  };

  /// For a model whose config names them.
  [[nodiscard]] virtual Markers markers() const { return {}; }

  [[nodiscard]] virtual const nn::LayerStack& encoder() const = 0;
  [[nodiscard]] virtual const nn::LayerStack& decoder() const = 0;
  [[nodiscard]] virtual const nn::Linear& output() const = 0;

  [[nodiscard]] virtual at::Tensor encode(const nn::Input& sources) const = 0;
  /// What the output layer takes, [target tokens, width].
  [[nodiscard]] virtual at::Tensor decode(const nn::Input& targets,
                                          const nn::Memory& memory) const = 0;

  [[nodiscard]] nn::Memory memory_of(const nn::Input& sources) const {
    return {encode(sources), sources.sequences};
  }

  /// As `nn::LayerStack` counts them.
  [[nodiscard]] std::int64_t flops(std::int64_t source_tokens, std::int64_t target_tokens) const {
    return encoder().flops({source_tokens}) +
           decoder().flops({.tokens = target_tokens,
                            .source_tokens = source_tokens,
                            .source_has_gradient = encoder().is_trained()}) +
           output().flops(target_tokens, /*input_has_gradient=*/true);
  }
  /// For a token of the dearer side.
  [[nodiscard]] std::int64_t activations_per_token() const final {
    return std::max(encoder().activations_per_token() + decoder().activations_per_source_token(),
                    decoder().activations_per_token());
  }
};

}  // namespace nlptrain::models
