#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "nlptrain/nn/input.h"
#include "nlptrain/nn/scope.h"

namespace nlptrain::models::character {

/// A word's vector from its spelling (Kim et al. 2016, in the sizes of Peters et al. 2018):
/// convolutions over its characters, their maxima, two highway layers and a projection.
class Embedding {
 public:
  static constexpr std::size_t kLongestWord = 40;  ///< In characters. The rest is not read.

  /// `alphabet` has the known characters, in the order of their ids.
  Embedding(const nn::Scope& scope, const std::string& alphabet, std::int64_t width);

  /// Gives `input` the characters of its tokens' `words`.
  void collate(const std::vector<std::string>& words, nn::Input& input) const;

  /// [tokens, width]. Each distinct spelling is worked out once.
  at::Tensor operator()(const nn::Input& input) const;

  /// The floats that the backward pass keeps for a word of usual length.
  static std::int64_t activations_per_word();

 private:
  using Spelling = std::vector<std::int64_t>;

  [[nodiscard]] Spelling spell(const std::string& word) const;
  [[nodiscard]] at::Tensor convolve(const nn::Input& input) const;

  std::unordered_map<std::string, std::int64_t> ids_;
  at::Tensor characters_;
  std::vector<nn::Linear> convolutions_;  // By width, from 1.
  std::vector<nn::Linear> highways_;
  ops::Norm norm_;
  nn::Linear projection_;
};

}  // namespace nlptrain::models::character
