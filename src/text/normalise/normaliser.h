#pragma once

#include <array>
#include <functional>
#include <vector>

#include "../aligned_text.h"
#include "../definition.h"

namespace nlptrain::text {

/// Writes the new form of a text that is not empty.
using Pass = std::function<void(std::string_view text, Rewriter& out)>;

/// The `normalizer` of a `tokenizer.json`.
class Normaliser {
 public:
  using Buffers = std::array<Rewriter, 2>;

  explicit Normaliser(const Steps& steps);

  /// The result may lie in `buffers`.
  AlignedText apply(AlignedText text, Buffers& buffers) const;
  [[nodiscard]] bool lowercases() const { return lowercases_; }

 private:
  void add_bert(const LargeJson& step);

  std::vector<Pass> passes_;
  bool lowercases_ = false;
};

/// Spells each byte in the byte-level alphabet.
Pass byte_level_pass();

/// Steps that each lengthen a text would together fill any memory, so that is an InputError.
void require_modest_growth(std::size_t bytes_before, std::size_t bytes_after);

}  // namespace nlptrain::text
