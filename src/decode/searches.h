#pragma once

#include <span>

#include "nlptrain/decode/beam_search.h"
#include "nlptrain/kernels/beams.h"

/// The two ways to run `beam_search`, and what they share.
namespace nlptrain::decode {

struct Search {
  const StepFunction& step;
  kernels::SearchRules rules;
  bool renormalises = false;

  /// Of log-probabilities in which what is not allowed is minus infinity.
  [[nodiscard]] ops::Shortlist best_of(at::Tensor allowed) const;
  /// Of a search that is done, and whose memory is on the host.
  [[nodiscard]] text::TokenIds result_in(void* memory) const;
};

/// The host chooses the beams, and so waits for a GPU at every token.
std::vector<text::TokenIds> search_on_host(const Search& search, std::int64_t documents,
                                           std::int64_t at_once);

/// The GPU chooses the beams, and the host stays some steps ahead. All documents start at once.
std::vector<text::TokenIds> search_on_device(const Search& search, std::int64_t documents);

}  // namespace nlptrain::decode
