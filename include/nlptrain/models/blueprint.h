#pragma once

#include <memory>
#include <optional>
#include <vector>
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"
#include "nlptrain/nn/lora_config.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::models {

/// What the user asks of a model. Sizes left unset are the stored model's, or the family's own.
struct Choices {
  std::optional<std::int64_t> layers;
  std::optional<std::int64_t> width;
  std::optional<std::int64_t> heads;
  std::optional<std::int64_t> kv_heads;
  std::optional<std::int64_t> feed_forward;
  std::optional<double> dropout;  ///< Overrides every rate.
  bool freeze_encoder = false;
  nn::LoraConfig lora;

  std::optional<std::int64_t> decoder_layers;
  std::optional<std::int64_t> decoder_heads;
  std::optional<std::int64_t> decoder_feed_forward;
  std::optional<double> decoder_dropout;

  /// The stored layers that a smaller model starts from, ascending; none for all.
  std::vector<std::int64_t> kept_layers;
  std::vector<std::int64_t> kept_decoder_layers;
};

/// What a model is built from: a stored model's folder, or a tokenizer alone.
struct Blueprint {
  fs::path folder;               ///< Empty for a model from scratch.
  Json stored = Json::object();  ///< The folder's `config.json`.
  std::shared_ptr<const text::Tokenizer> tokenizer;
  bool has_weights = false;               ///< If not, they are drawn at random.
  std::optional<std::int64_t> positions;  ///< Of a model from scratch; by default the family's.
  std::int64_t least_length = 0;          ///< An encoder with fewer positions gets more.

  bool is_for_classifier = false;  ///< So an encoder-decoder needs no output layer.

  [[nodiscard]] bool is_pretrained() const { return !folder.empty(); }
  [[nodiscard]] std::string config_file() const { return folder / "config.json"; }
};

/// The first of `names` that is a special token.
std::optional<text::TokenId> find_special(const text::Tokenizer& tokenizer,
                                          const std::vector<std::string>& names);
std::optional<text::TokenId> padding_token(const text::Tokenizer& tokenizer);
std::optional<text::TokenId> mask_token(const text::Tokenizer& tokenizer);

/// What stands for a token that the model lacks.
text::TokenId unknown_token(const text::Tokenizer& tokenizer);

/// The token that ends a line or a text, if the vocabulary has one.
std::optional<text::TokenId> end_marker(const text::Tokenizer& tokenizer);

/// Settles one size. A stored model's is final; otherwise the user's beats the default, and is
/// filled in.
void settle_size(const char* key, std::optional<std::int64_t>& asked, bool is_stored,
                 std::int64_t& size);

/// How many layers a stack of `stored` ones is left with, if `key` names those that are `kept`.
std::int64_t count_kept(const char* key, const std::vector<std::int64_t>& kept,
                        std::int64_t stored);

/// Settles `model.decoder.layers`, and those of them that are kept.
void settle_decoder_layers(bool is_stored, Choices& choices, std::int64_t& layers);

/// An InputError if the tokenizer has tokens that a vocabulary of this size lacks. With
/// `may_lack_special`, such special tokens are let pass, and the model must take them as unknown.
void require_vocabulary(const Blueprint& blueprint, std::int64_t size, bool may_lack_special);

void require_heads_divide(const char* key, std::int64_t heads, std::int64_t width);

/// Settles the sizes that every family's config has.
template <class Config>
void settle_sizes(const Blueprint& blueprint, Choices& choices, Config& config,
                  bool may_lack_special = false) {
  const bool is_stored = blueprint.is_pretrained();
  if (!is_stored) config.vocabulary = blueprint.tokenizer->size();
  require_vocabulary(blueprint, config.vocabulary, may_lack_special);
  settle_size("model.layers", choices.layers, is_stored, config.layers);
  config.layers = count_kept("model.keep_layers", choices.kept_layers, config.layers);
  settle_size("model.width", choices.width, is_stored, config.width);
  settle_size("model.heads", choices.heads, is_stored, config.heads);
  if (!is_stored) config.feed_forward = 4 * config.width;
  settle_size("model.ff", choices.feed_forward, is_stored, config.feed_forward);
  if (!is_stored) require_heads_divide("model.heads", config.heads, config.width);
}

}  // namespace nlptrain::models
