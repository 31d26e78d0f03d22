#include "embedding.h"

#include <ATen/ops/cat.h>

#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "nlptrain/core/strings.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/text/spaced_words.h"

namespace nlptrain::models::character {
namespace {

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

}  // namespace

Embedding::Embedding(const nn::Scope& scope, const std::string& alphabet, std::int64_t width) {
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

std::int64_t Embedding::activations_per_word() {
  constexpr std::int64_t kUsualPositions = 8;
  return kFeatures * (kUsualPositions + 6 * kHighways);
}

Embedding::Spelling Embedding::spell(const std::string& word) const {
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

// A filter starts at each of a word's positions and reads padding past its end. So a word's vector
// does not depend on the other words, and no work goes into padding it to their length.
void Embedding::collate(const std::vector<std::string>& words, nn::Input& input) const {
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

at::Tensor Embedding::convolve(const nn::Input& input) const {
  std::vector<std::int64_t> group_sizes;
  group_sizes.reserve(input.characters_by_length.size());
  for (const auto& [length, positions] : input.characters_by_length)
    group_sizes.push_back(positions);

  const at::Tensor inputs =
      ops::embedding(characters_, input.characters).view({-1, kWidest * kCharacterWidth});
  std::vector<at::Tensor> features;
  for (const nn::Linear& convolution : convolutions_) {
    const std::vector<at::Tensor> groups =
        convolution(inputs.narrow(1, 0, convolution.weight.size(1))).split_with_sizes(group_sizes);
    std::vector<at::Tensor> maxima;
    maxima.reserve(groups.size());
    for (const auto& [length, positions] : input.characters_by_length)
      maxima.push_back(std::get<0>(groups[maxima.size()].unflatten(0, {-1, length}).max(1)));
    features.push_back(at::cat(maxima, 0));
  }
  return at::cat(features, 1).relu();
}

at::Tensor Embedding::operator()(const nn::Input& input) const {
  at::Tensor features = convolve(input);
  for (const nn::Linear& highway : highways_) {
    const std::vector<at::Tensor> halves = highway(features).chunk(2, 1);
    features = features.lerp(halves[0].relu(), halves[1].add(kGateOffset).sigmoid());
  }
  const at::Tensor vectors = projection_(ops::add_norm({.input = features}, norm_).normed);
  return vectors.index_select(0, input.ids);
}

}  // namespace nlptrain::models::character
