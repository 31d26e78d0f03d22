#pragma once

#include <functional>
#include <string>
#include <vector>

#include "definition.h"

namespace nlptrain::text {

/// The `decoder` of a `tokenizer.json`. With no steps, it puts a space between each two tokens.
class Decoder {
 public:
  struct Token {
    std::string text;
    bool is_added = false;  ///< So it is spelt as plain text, and not as the model spells.
  };
  using Tokens = std::vector<Token>;
  using Step = std::function<void(Tokens&)>;

  explicit Decoder(const Steps& steps);
  explicit Decoder(Step step) : steps_{std::move(step)} {}

  /// Valid UTF-8.
  [[nodiscard]] std::string decode(Tokens tokens) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace nlptrain::text
