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

/// SentencePiece's compiled rules of normalisation, such as NFKC, applied as `transformers` does:
/// a grapheme at a time, where SentencePiece's own library takes the longest match.
class CharacterMap {
 public:
  /// No bytes give a map that changes nothing. Damage is an InputError.
  explicit CharacterMap(std::string_view compiled);

  void normalise(std::string_view text, Rewriter& out) const;

 private:
  /// That of the shortest rule that `text` begins with.
  [[nodiscard]] std::optional<std::string_view> replacement_of(std::string_view text) const;

  std::vector<std::uint32_t> trie_;
  std::string replacements_;          // Each ends with a zero byte.
  std::array<bool, 256> is_plain_{};  // By byte: ASCII that no rule changes and no LF joins.
};

/// The bytes in a `Precompiled` step. Damage is an InputError.
std::string compiled_map_of(const LargeJson& step);

}  // namespace nlptrain::text
