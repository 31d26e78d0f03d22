#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "definition.h"
#include "flat_table.h"

namespace nlptrain::text {

/// Finds the ids of a definition's tokens. The definition must outlive it.
class Vocabulary {
 public:
  explicit Vocabulary(const Definition& definition);

  [[nodiscard]] std::optional<TokenId> find(std::string_view token) const {
    const TokenId* id = ids_.find(token);
    return id == nullptr ? std::nullopt : std::optional(*id);
  }
  /// Among the tokens that the model may give.
  [[nodiscard]] std::optional<TokenId> find_piece(std::string_view token, bool with_special) const {
    const TokenId* id = ids_.find(token);
    return id != nullptr && is_piece(*id, with_special) ? std::optional(*id) : std::nullopt;
  }
  /// An InputError if there is none.
  [[nodiscard]] TokenId required(std::string_view token) const;

  [[nodiscard]] bool is_piece(TokenId id, bool with_special) const {
    return id < pieces_ && (with_special || kinds_[id] != Kind::kSpecial);
  }
  [[nodiscard]] bool is_special(TokenId id) const { return kinds_.at(id) == Kind::kSpecial; }
  [[nodiscard]] bool is_added(TokenId id) const { return kinds_.at(id) != Kind::kOrdinary; }

 private:
  enum class Kind : std::uint8_t { kOrdinary, kAddedWord, kSpecial };

  FlatTable<std::string_view, TokenId> ids_;
  std::vector<Kind> kinds_;
  TokenId pieces_;
};

}  // namespace nlptrain::text
