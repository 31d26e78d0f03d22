#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nlptrain::text {

/// SentencePiece's compiled rules of normalisation, such as NFKC, applied as `transformers` does:
/// a grapheme at a time, where SentencePiece's own library takes the longest match.
class CharacterMap {
 public:
  /// No bytes give a map that changes nothing. Damage is an InputError.
  explicit CharacterMap(std::string_view compiled);

  /// Hands on the normalised text in parts, as valid UTF-8, until `consume` returns false.
  void normalise(std::string_view text, const std::function<bool(std::string_view)>& consume) const;

 private:
  /// That of the shortest rule that `text` begins with.
  [[nodiscard]] std::optional<std::string_view> replacement_of(std::string_view text) const;

  std::vector<std::uint32_t> trie_;
  std::string replacements_;  // Each ends with a zero byte.
};

}  // namespace nlptrain::text
