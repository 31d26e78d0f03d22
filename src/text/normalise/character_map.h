#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../aligned_text.h"
#include "../json_values.h"

namespace nlptrain::text {

/// SentencePiece's compiled rules of normalisation, such as NFKC.
class CharacterMap {
 public:
  struct Rule {
    std::size_t size = 0;  ///< Of what it replaces.
    std::string_view replacement;
  };

  /// No bytes give a map that changes nothing. Damage is an InputError.
  explicit CharacterMap(std::string_view compiled);

  /// As `tokenizers` does: a grapheme at a time, where SentencePiece takes the longest rule.
  void normalise(std::string_view text, Rewriter& out) const;
  /// The longest rule that `text`, which is valid UTF-8, begins with.
  [[nodiscard]] std::optional<Rule> longest_rule(std::string_view text) const;

 private:
  /// Visits the rules that `text` begins with, the shortest first, until `visit` returns false.
  template <class Visit>
  void for_each_rule(std::string_view text, const Visit& visit) const;
  /// That of the shortest rule that `text` begins with.
  [[nodiscard]] std::optional<std::string_view> replacement_of(std::string_view text) const;

  std::vector<std::uint32_t> trie_;
  std::string replacements_;          // Each ends with a zero byte.
  std::array<bool, 256> is_plain_{};  // By byte: ASCII that no rule changes and no LF joins.
};

/// The bytes in a `Precompiled` step. Damage is an InputError.
std::string compiled_map_of(const LargeJson& step);

}  // namespace nlptrain::text
