#include <ATen/ops/cat.h>

#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "../config_fields.h"
#include "../families.h"
#include "../gpt2/gpt2.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/text/spaced_words.h"

namespace nlptrain::models::character {
namespace {

// Not "gpt2", which `transformers` would load with random word embeddings.
constexpr const char* kModelType = "nlptrain-character-gpt2";

constexpr std::size_t kLongestWord = 40;  // In characters. The rest is not read.
constexpr std::int64_t kCharacterWidth = 16;
constexpr std::array<std::int64_t, 7> kFilters{32, 32, 64, 128, 256, 512, 1024};
constexpr std::int64_t kWidest = kFilters.size();
constexpr std::int64_t kFeatures =
    std::accumulate(kFilters.begin(), kFilters.end(), std::int64_t{0});
constexpr std::int64_t kHighways = 2;
// Gates start mostly shut, so that a new highway passes its input on.
constexpr double kGateOffset = -2;

// The ids before the alphabet's.
enum Mark : std::uint8_t { kPadding, kUnknown, kWordStart, kWordEnd, kMarks };

float keeping_scale(std::int64_t inputs) {
  return 1 / std::sqrt(static_cast<float>(inputs));
}

// A word's vector from its spelling (Kim et al. 2016, in the sizes of Peters et al. 2018):
// convolutions over its characters, their maxima, two highway layers and a projection.
class Embedding {
 public:
  // `alphabet` has the known characters, in the order of their ids.
  Embedding(const nn::Scope& scope, const std::string& alphabet, std::int64_t width) {
    const std::vector<std::string_view> known = text::characters_of(alphabet);
    for (std::int64_t i = 0; i < std::ssize(known); ++i) ids_.emplace(known[i], kMarks + i);
    characters_ = scope.with_deviation(1).matrix("characters.weight", kMarks + std::ssize(known),
                                                 kCharacterWidth);
    for (std::int64_t span = 1; span <= kWidest; ++span) {
      const std::int64_t inputs = span * kCharacterWidth;
      convolutions_.push_back(
          scope.with_deviation(keeping_scale(inputs))
              .linear({"convolutions." + std::to_string(span)}, inputs, kFilters.at(span - 1)));
    }
    for (int layer = 0; layer < kHighways; ++layer)
      highways_.push_back(scope.within("highways." + std::to_string(layer))
                              .linear({"transform", "gate"}, kFeatures, kFeatures));
    norm_ = scope.norm("norm", kFeatures, 1e-5);
    // Small, so that words do not drown the position embeddings that they are added to.
    projection_ = scope.with_deviation(0.05F * keeping_scale(kFeatures))
                      .linear({"projection"}, kFeatures, width);
  }

  // Gives `input` the characters of its tokens' `words`.
  // A filter starts at each of a word's positions and reads padding past its end. So a word's
  // vector does not depend on the other words, and no work goes into padding it to their length.
  void collate(const std::vector<std::string>& words, nn::Input& input) const {
    std::map<std::pair<std::int64_t, Spelling>, std::vector<std::size_t>> places_by_length;
    for (std::size_t i = 0; i < words.size(); ++i) {
      Spelling spelling = spell(words[i]);
      const std::int64_t length = std::ssize(spelling);
      places_by_length[{length, std::move(spelling)}].push_back(i);
    }
    std::vector<std::int64_t> numbers(words.size());
    std::vector<std::int64_t> spans;
    std::int64_t number = 0;
    for (const auto& [key, places] : places_by_length) {
      const auto& [length, spelling] = key;
      for (const std::size_t i : places) numbers[i] = number;
      ++number;
      input.characters_by_length[length] += length;
      for (std::int64_t first = 0; first < length; ++first) {
        for (std::int64_t at = first; at < first + kWidest; ++at)
          spans.push_back(at < length ? spelling[at] : std::int64_t{kPadding});
      }
    }
    input.ids = ops::index_tensor(numbers);
    input.characters = ops::index_tensor(spans);
  }

  // [tokens, width]. Each distinct spelling is worked out once.
  at::Tensor operator()(const nn::Input& input) const {
    at::Tensor features = convolve(input);
    for (const nn::Linear& highway : highways_) {
      const std::vector<at::Tensor> halves = highway(features).chunk(2, 1);
      features = features.lerp(halves[0].relu(), halves[1].add(kGateOffset).sigmoid());
    }
    const at::Tensor vectors = projection_(ops::add_norm({.input = features}, norm_).normed);
    return vectors.index_select(0, input.ids);
  }

  // The floats that the backward pass keeps for a word of usual length.
  static std::int64_t activations_per_word() {
    constexpr std::int64_t kUsualPositions = 8;
    return kFeatures * (kUsualPositions + 6 * kHighways);
  }

 private:
  using Spelling = std::vector<std::int64_t>;

  [[nodiscard]] Spelling spell(const std::string& word) const {
    constexpr std::size_t kMostBytes = 4 * kLongestWord;
    Spelling spelling{kWordStart};
    for (const std::string_view character : text::characters_of(utf8_prefix(word, kMostBytes))) {
      if (spelling.size() > kLongestWord) break;
      const auto found = ids_.find(std::string(character));
      spelling.push_back(found == ids_.end() ? std::int64_t{kUnknown} : found->second);
    }
    spelling.push_back(kWordEnd);
    return spelling;
  }

  [[nodiscard]] at::Tensor convolve(const nn::Input& input) const {
    std::vector<std::int64_t> group_sizes;
    group_sizes.reserve(input.characters_by_length.size());
    for (const auto& [length, positions] : input.characters_by_length)
      group_sizes.push_back(positions);

    const at::Tensor inputs =
        ops::embedding(characters_, input.characters).view({-1, kWidest * kCharacterWidth});
    std::vector<at::Tensor> features;
    for (const nn::Linear& convolution : convolutions_) {
      const std::vector<at::Tensor> groups =
          convolution(inputs.narrow(1, 0, convolution.weight.size(1)))
              .split_with_sizes(group_sizes);
      std::vector<at::Tensor> maxima;
      maxima.reserve(groups.size());
      for (const auto& [length, positions] : input.characters_by_length)
        maxima.push_back(std::get<0>(groups[maxima.size()].unflatten(0, {-1, length}).max(1)));
      features.push_back(at::cat(maxima, 0));
    }
    return at::cat(features, 1).relu();
  }

  std::unordered_map<std::string, std::int64_t> ids_;
  at::Tensor characters_;
  std::vector<nn::Linear> convolutions_;  // By width, from 1.
  std::vector<nn::Linear> highways_;
  ops::Norm norm_;
  nn::Linear projection_;
};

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

  [[nodiscard]] std::int64_t activation_bytes(const nn::Keeping& keeping) const override {
    return Trunk::activation_bytes(keeping) +
           Embedding::activations_per_word() * keeping.element_bytes;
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
