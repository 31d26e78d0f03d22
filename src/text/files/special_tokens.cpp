#include "special_tokens.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace nlptrain::text {

// The entries of tokenizer_config.json are newer, and those of added_tokens.json older.
void take_added_tokens(const LargeJson& file, TokenizerSettings& settings) {
  const bool is_generic = settings.tokenizer_class == TokenizerClass::kGeneric;
  if (!has(file, "added_tokens") || (settings.added_is_current && !is_generic)) return;
  for (const LargeJson& entry : file["added_tokens"]) {
    const std::int64_t id = whole_number(entry.at("id"));
    if (!settings.added_is_current || !settings.added.contains(id))
      settings.added[id] = parse_added_token(entry, flag(entry, "special", false));
  }
}

// transformers disregards the ids that files state: a new token gets the next one.
void add_tokens(const TokenizerSettings& settings, Definition& definition) {
  std::unordered_map<std::string, std::int64_t> ids;
  definition.model.size = definition.tokens.size();
  for (std::int64_t id = 0; const std::string& token : definition.tokens) ids.emplace(token, id++);
  std::map<std::int64_t, AddedToken> added;
  const auto id_of = [&](const AddedToken& token) {
    if (token.content.empty()) throw InputError("an added token is empty");
    const auto [place, is_new] = ids.emplace(token.content, std::ssize(definition.tokens));
    if (is_new) definition.tokens.push_back(token.content);
    return place->second;
  };
  for (const auto& [stated_id, token] : settings.added) {
    if (const std::int64_t id = id_of(token); id != stated_id) {
      throw InputError("the added token {} has the id {}, but its place in the vocabulary is {}",
                       to_line(token.content), stated_id, id);
    }
    added[stated_id] = token;
  }
  for (const AddedToken& token : settings.special)
    added.emplace(id_of(token), token).first->second.special = true;
  for (const auto& [id, token] : added) definition.added.push_back(token);
  definition.roles = settings.roles;
}

TokenIds role_ids(const Definition& definition, const char* role) {
  const auto name = definition.roles.find(role);
  if (name == definition.roles.end()) return {};
  const auto token = std::ranges::find(definition.tokens, name->second);
  return {static_cast<TokenId>(token - definition.tokens.begin())};
}

TokenIds joined(TokenIds ids, const TokenIds& more) {
  ids.insert(ids.end(), more.begin(), more.end());
  return ids;
}

Framing roberta_framing(const Definition& definition) {
  const TokenIds first = role_ids(definition, "cls_token");
  const TokenIds separator = role_ids(definition, "sep_token");
  if (first.empty() || separator.empty())
    throw InputError("RobertaTokenizer needs a cls_token and a sep_token");
  return {first, joined(separator, separator), separator};
}

}  // namespace nlptrain::text
