#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "nlptrain/core/json.h"
#include "nlptrain/nn/layer_stack.h"
#include "nlptrain/nn/scope.h"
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

  /// What training holds at its peak for a token.
  [[nodiscard]] virtual std::int64_t activation_bytes(const nn::Keeping& keeping) const = 0;
};

/// A dense layer, its activation and a norm, with which some heads begin. Here and below, layers
/// are named without `.weight` or `.bias`, and a part without a name is not there.
struct TransformSpec {
  std::string dense;
  std::string norm;
  double norm_epsilon = 0;
  kernels::Activation activation = kernels::Activation::kGelu;
  bool has_bias = true;
  bool has_shift = true;
};

/// A family's head that classifies a sequence, or each of its tokens.
struct ClassifierSpec {
  std::string architecture;
  std::string hidden;
  TransformSpec transform;  ///< In place of the hidden layer.
  std::string output;
  bool has_bias = true;
  bool is_relu = false;  ///< Of the hidden layer; or else tanh.
  double input_dropout = 0;
  double hidden_dropout = 0;
  float output_deviation = nn::Scope::kUsualDeviation;
};

/// A family's head over the vocabulary.
struct LanguageHeadSpec {
  std::string architecture;
  TransformSpec transform;
  std::string weight;  ///< Without one, the output layer is the word embeddings.
  std::string bias;
};

struct Sizes {
  std::int64_t vocabulary = 0;
  std::int64_t width = 0;
  std::int64_t longest_sequence = 0;
  std::int64_t usual_sequence = longest_sequence;  ///< To train on, unless the user says.
};

/// A model that can sum a sequence up in one state, for a classifier.
class Pooler {
 public:
  Pooler() = default;
  Pooler(const Pooler&) = delete;
  Pooler& operator=(const Pooler&) = delete;
  virtual ~Pooler() = default;

  [[nodiscard]] virtual Sizes sizes() const = 0;
  [[nodiscard]] virtual ClassifierSpec classifier() const = 0;

  /// On the host. `padding` is the token that a causal decoder's state is not taken from.
  [[nodiscard]] virtual nn::Input collate_to_pool(const Tokens& tokens,
                                                  std::optional<std::int64_t> padding) const = 0;
  /// [sequences, width]
  [[nodiscard]] virtual at::Tensor pool(const nn::Input& input) const = 0;

  /// As `nn::LayerStack` has them.
  [[nodiscard]] virtual bool is_trained() const = 0;
  [[nodiscard]] virtual std::int64_t pooling_flops(std::int64_t tokens) const = 0;
};

/// The position that `choose` picks from the ids of each sequence.
template <class Choose>
std::vector<std::int64_t> positions_in(const data::Packed& batch, const Choose& choose) {
  std::vector<std::int64_t> positions(batch.sequences());
  for (std::int64_t s = 0; s < batch.sequences(); ++s)
    positions[s] = choose(std::span(batch.ids).subspan(batch.offsets[s], batch.length(s)));
  return positions;
}

/// One stack of layers on its embeddings, on which a task puts a head.
class Backbone : public Model, public Pooler {
 public:
  [[nodiscard]] virtual const nn::LayerStack& stack() const = 0;
  [[nodiscard]] virtual at::Tensor embed(const nn::Input& input) const = 0;
  /// Undefined for a model that has no such table.
  [[nodiscard]] virtual at::Tensor word_embeddings() const = 0;
  [[nodiscard]] virtual LanguageHeadSpec language_head() const = 0;

  /// [rows, width]. Only a causal decoder takes a cache.
  at::Tensor operator()(const nn::Input& input, nn::KvCache* cache = nullptr) const {
    return stack()(embed(input), input, {.cache = cache});
  }

  [[nodiscard]] at::Tensor pool(const nn::Input& input) const override { return (*this)(input); }
  [[nodiscard]] bool is_trained() const final { return stack().is_trained(); }
  [[nodiscard]] std::int64_t pooling_flops(std::int64_t tokens) const final {
    return stack().flops({.tokens = tokens, .is_pooled = true});
  }

  [[nodiscard]] Json tokenizer_config() const override {
    return {{"model_max_length", sizes().longest_sequence}};
  }
  [[nodiscard]] std::int64_t activation_bytes(const nn::Keeping& keeping) const override {
    return stack().activation_bytes(keeping);
  }
};

/// Every token sees every other. The first stands for the sequence.
class Encoder : public Backbone {
 public:
  /// The heads of its `...ForTokenClassification` and `...ForQuestionAnswering`.
  [[nodiscard]] virtual ClassifierSpec tagger() const = 0;
  [[nodiscard]] virtual ClassifierSpec span_finder() const = 0;

  [[nodiscard]] nn::Input collate_to_pool(const Tokens& tokens,
                                          std::optional<std::int64_t> /*padding*/) const override {
    nn::Input input = collate(tokens);
    input.pool(std::vector<std::int64_t>(tokens.sequences->sequences(), 0));
    return input;
  }
};

/// A token sees those before it. The last that is not padding stands for the sequence.
class CausalDecoder : public Backbone {
 public:
  [[nodiscard]] nn::Input collate_to_pool(const Tokens& tokens,
                                          std::optional<std::int64_t> padding) const final {
    nn::Input input = collate(tokens);
    input.pool(positions_in(*tokens.sequences, [&](std::span<const std::int64_t> ids) {
      std::int64_t position = std::ssize(ids) - 1;
      while (position > 0 && ids[position] == padding) --position;
      return position;
    }));
    return input;
  }
};

/// An encoder, and a causal decoder that attends to it.
class Seq2Seq : public Model {
 public:
  /// How texts become its tokens.
  struct Conventions {
    std::int64_t start = 0;  ///< Of a target.
    std::int64_t end = 0;
    std::int64_t vocabulary = 0;  ///< It may lack the tokenizer's last special tokens.
    /// Texts keep their line breaks and spacing, and targets get the tokenizer's whole framing.
    bool is_verbatim = false;
  };

  /// For a model whose config names them.
  [[nodiscard]] virtual Conventions conventions() const { return {}; }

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

  /// As `nn::LayerStack` counts them: without the output layer, and with it.
  [[nodiscard]] std::int64_t stack_flops(std::int64_t source_tokens,
                                         std::int64_t target_tokens) const {
    return encoder().flops({source_tokens}) +
           decoder().flops({.tokens = target_tokens,
                            .source_tokens = source_tokens,
                            .source_has_gradient = encoder().is_trained()});
  }
  [[nodiscard]] std::int64_t flops(std::int64_t source_tokens, std::int64_t target_tokens) const {
    return stack_flops(source_tokens, target_tokens) +
           output().flops(target_tokens, /*input_has_gradient=*/true);
  }
  /// For a token of the dearer side.
  [[nodiscard]] std::int64_t activation_bytes(const nn::Keeping& keeping) const override {
    return std::max(
        encoder().activation_bytes(keeping) + decoder().source_activation_bytes(keeping),
        decoder().activation_bytes(keeping));
  }
};

}  // namespace nlptrain::models
