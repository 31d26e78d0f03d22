#include <set>
#include "../config_fields.h"
#include "../gpt2/gpt2.h"
#include "embedding.h"
#include "family.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/text/spaced_words.h"

namespace nlptrain::models::character {
namespace {

// Not "gpt2", which `transformers` would load with random word embeddings.
constexpr const char* kModelType = "nlptrain-character-gpt2";

// From scratch, the distinct characters of the tokens, sorted.
std::string alphabet_of(const Blueprint& blueprint) {
  if (blueprint.is_pretrained()) {
    const Json alphabet = blueprint.stored.value("alphabet", Json());
    if (!alphabet.is_string() || alphabet.get_ref<const std::string&>().empty())
      ConfigFields(blueprint.stored, blueprint.config_file()).refuse("alphabet", "text");
    return alphabet;
  }
  std::set<std::string> characters;
  for (text::TokenId id = 0; id < blueprint.tokenizer->size(); ++id) {
    for (const std::string_view character : text::characters_of(blueprint.tokenizer->token(id)))
      characters.emplace(character);
  }
  return join({characters.begin(), characters.end()}, "");
}

class CharacterGpt2 final : public gpt2::Trunk {
 public:
  CharacterGpt2(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
      : Trunk(parameters, blueprint, choices),
        tokenizer_(blueprint.tokenizer),
        alphabet_(alphabet_of(blueprint)),
        embedding_(scope().within("spelling"), alphabet_, sizes().width) {
    declare_layers();
  }

  [[nodiscard]] at::Tensor word_embeddings() const override { return {}; }

  [[nodiscard]] nn::Input collate(const Tokens& tokens) const override {
    std::vector<std::string> words = tokens.spellings;
    for (const std::int64_t id : std::span(tokens.sequences->ids).subspan(words.size()))
      words.push_back(tokenizer_->token(static_cast<text::TokenId>(id)));
    nn::Input input = nn::Input::of(tokens.sequences);
    embedding_.collate(words, input);
    return input;
  }

  [[nodiscard]] ClassifierSpec classifier() const override {
    ClassifierSpec spec = Trunk::classifier();
    spec.architecture.insert(0, "Character");
    return spec;
  }

  [[nodiscard]] LanguageHeadSpec language_head() const override {
    return {.architecture = "CharacterGPT2", .weight = "lm_head.weight"};
  }

  [[nodiscard]] Json config() const override {
    Json json = Trunk::config();
    json.update({{"model_type", kModelType}, {"alphabet", alphabet_}});
    return json;
  }

  [[nodiscard]] std::int64_t activations_per_token() const override {
    return Trunk::activations_per_token() + Embedding::activations_per_word();
  }

 private:
  [[nodiscard]] at::Tensor embed_words(const nn::Input& input) const override {
    return embedding_(input);
  }

  std::shared_ptr<const text::Tokenizer> tokenizer_;
  std::string alphabet_;
  Embedding embedding_;
};

}  // namespace

Family family() {
  return {.model_types = {kModelType},
          .kind = Kind::kCausalDecoder,
          .make = make<CharacterGpt2>,
          .reads_spellings = true};
}

}  // namespace nlptrain::models::character
