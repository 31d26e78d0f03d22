#pragma once

#include <functional>
#include <vector>

#include "nlptrain/nn/parameters.h"

namespace nlptrain::models {

/// A linear-chain conditional random field over tags (Lafferty et al. 2001).
class Crf {
 public:
  /// Its weights follow a learning-rate schedule of their own.
  static constexpr int kGroup = 1;

  /// They start at zero, where it is a softmax for each word.
  Crf(nn::Parameters& parameters, std::int64_t tags);

  /// The tags of some sequences, laid out for `loss`.
  struct Chains {
    /// How many of the sequences have a word at each position.
    std::vector<std::int64_t> widths;
    /// Indices of the emissions by position, and of the chains' own emissions, starts, transitions
    /// and ends.
    std::vector<at::Tensor> indices;

    /// On the host. The emissions will have a row for each tag, in this order.
    static Chains of(const std::vector<std::vector<std::int64_t>>& sequences, std::int64_t tags);
  };

  /// The summed negative log-likelihood of the chains, among all sequences of tags.
  [[nodiscard]] at::Tensor loss(const at::Tensor& emissions, const Chains& chains) const;

  /// A copy of the weights on the host, that finds the best tags.
  class Decoder {
   public:
    /// Whether a tag may follow another. The number of tags stands for a text's start or end.
    using Constraint = std::function<bool(std::int64_t before, std::int64_t tag)>;

    Decoder(const Crf& crf, const Constraint& allows);

    /// Viterbi's algorithm, on a row of scores for each word. It breaks the constraint as seldom as
    /// it can.
    [[nodiscard]] std::vector<std::int64_t> best_path(
        const std::vector<std::span<const float>>& emissions) const;

   private:
    std::int64_t tags_;
    std::vector<double> steps_;  // [tags + 1, tags + 1]
  };

 private:
  at::Tensor start_;
  at::Tensor transitions_;  // [from, to]
  at::Tensor end_;
};

}  // namespace nlptrain::models
