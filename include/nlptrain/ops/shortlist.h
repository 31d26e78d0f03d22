#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <limits>

namespace nlptrain::ops {

constexpr float kImpossible = -std::numeric_limits<float>::infinity();

/// An output layer with its input, whose result need never exist.
struct Logits {
  at::Tensor states;
  at::Tensor weight;
  at::Tensor bias;  ///< Optional.

  [[nodiscard]] at::Tensor all() const;
};

/// Each row's best tokens, as [rows, count], best first.
struct Shortlist {
  at::Tensor log_probabilities;  ///< `kImpossible` where there are too few tokens.
  at::Tensor tokens;
};

/// Called from several threads, with a row and a token.
using Admission = std::function<bool(std::int64_t, std::int64_t)>;

/// On a CPU: the output layer, the softmax and the choice in one pass. Probabilities are shares
/// among all tokens. Of equals the lower token is first, and no row depends on the others.
Shortlist shortlist(const Logits& logits, std::int64_t count, const Admission& admits);

}  // namespace nlptrain::ops
