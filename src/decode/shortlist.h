#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <vector>

#include "beams.h"

namespace nlptrain::decode {

/// Applies the rules and picks each beam's best tokens where the log-probabilities are, so that
/// only a few numbers per beam cross from a GPU to the host.
class Shortlister {
 public:
  /// CPU tensors of [rows, tokens per row], as `Offers` describes them.
  struct Shortlist {
    at::Tensor log_probabilities;
    at::Tensor tokens;
  };

  Shortlister(const TokenRules& rules, std::int64_t beams) : rules_(rules), beams_(beams) {}

  Shortlist operator()(const at::Tensor& log_probabilities, const std::vector<Beams*>& searches);

 private:
  std::int64_t mask_row(const Allowance& allowance, at::Device device);

  const TokenRules& rules_;
  std::int64_t beams_;
  std::map<Allowance, std::int64_t> rows_;
  at::Tensor masks_;  // One row per allowance met so far: 0 or minus infinity per token.
};

}  // namespace nlptrain::decode
