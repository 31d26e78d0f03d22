#pragma once

#include <algorithm>
#include <array>

#include "../byte_alphabet.h"
#include "../vocabulary.h"

namespace nlptrain::text {

/// Spells text that a model lacks as a token for each byte, if the model's definition says so.
class ByteFallback {
 public:
  ByteFallback(const Definition& definition, const Vocabulary& vocabulary) {
    ids_.fill(kAbsent);
    for (std::size_t byte = 0; definition.model.byte_fallback && byte < ids_.size(); ++byte)
      ids_[byte] = vocabulary.find_piece(fallback_token(byte), true).value_or(kAbsent);
  }

  [[nodiscard]] bool covers(std::string_view text) const {
    return std::ranges::none_of(text, [&](char byte) { return id_of(byte) == kAbsent; });
  }
  [[nodiscard]] TokenId id_of(char byte) const { return ids_[static_cast<unsigned char>(byte)]; }

 private:
  static constexpr TokenId kAbsent = -1;

  std::array<TokenId, 256> ids_{};
};

}  // namespace nlptrain::text
