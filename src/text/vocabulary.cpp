#include "vocabulary.h"

namespace nlptrain::text {

Vocabulary::Vocabulary(const Definition& definition)
    : ids_(definition.tokens.size()),
      kinds_(definition.tokens.size()),
      pieces_(static_cast<TokenId>(definition.model.size)) {
  for (TokenId id = 0; const std::string& token : definition.tokens) ids_.set(token, id++);
  for (const AddedToken& token : definition.added)
    kinds_[required(token.content)] = token.special ? Kind::kSpecial : Kind::kAddedWord;
}

TokenId Vocabulary::required(std::string_view token) const {
  const auto id = find(token);
  if (!id) throw InputError("the vocabulary has no {} token", token);
  return *id;
}

}  // namespace nlptrain::text
