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
void add_tokens(const TokenizerSettings& settings, Vocabulary& vocabulary) {
  std::unordered_map<std::string, std::int64_t> ids;
  for (std::int64_t id = 0; const std::string& token : vocabulary.tokens) ids.emplace(token, id++);
  std::map<std::int64_t, AddedToken> added;
  const auto id_of = [&](const AddedToken& token) {
    if (token.content.empty()) throw InputError("an added token is empty");
    const auto [place, is_new] = ids.emplace(token.content, std::ssize(vocabulary.tokens));
    if (is_new) vocabulary.tokens.push_back(token.content);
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
  for (const auto& [id, token] : added) vocabulary.added.push_back(token);
  vocabulary.roles = settings.roles;
}

TokenIds role_ids(const Vocabulary& vocabulary, const char* role) {
  const auto name = vocabulary.roles.find(role);
  if (name == vocabulary.roles.end()) return {};
  const auto token = std::ranges::find(vocabulary.tokens, name->second);
  return {static_cast<TokenId>(token - vocabulary.tokens.begin())};
}

TokenIds joined(TokenIds ids, const TokenIds& more) {
  ids.insert(ids.end(), more.begin(), more.end());
  return ids;
}

Framing roberta_framing(const Vocabulary& vocabulary) {
  const TokenIds first = role_ids(vocabulary, "cls_token");
  const TokenIds separator = role_ids(vocabulary, "sep_token");
  if (first.empty() || separator.empty())
    throw InputError("RobertaTokenizer needs a cls_token and a sep_token");
  return {first, joined(separator, separator), separator};
}

bool is_framed_as_roberta(const Vocabulary& vocabulary) {
  const auto& [before, between, after, has_segments] = vocabulary.framing;
  return !has_segments && !before.empty() && !after.empty() &&
         before == role_ids(vocabulary, "cls_token") &&
         after == role_ids(vocabulary, "sep_token") && between == joined(after, after);
}

Json special_tokens_json(const Vocabulary& vocabulary, const LargeJson& added) {
  Json settings = Json::object();
  // A role that is left out would get the class's default, which may be a new token.
  for (const char* role : kRoles) settings[role] = nullptr;
  for (const auto& [role, token] : vocabulary.roles) settings[role] = token;
  if (vocabulary.framing.has_segments)
    settings["model_input_names"] = {"input_ids", "token_type_ids", "attention_mask"};
  Json& by_id = settings["added_tokens_decoder"] = Json::object();
  for (LargeJson entry : added) {
    const std::string id = entry["id"].dump();
    entry.erase("id");
    by_id[id] = entry;
  }
  return settings;
}

}  // namespace nlptrain::text
