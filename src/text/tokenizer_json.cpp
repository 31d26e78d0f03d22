#include "tokenizer_json.h"

#include <map>

namespace nlptrain::text {
namespace {

// Copying a value recurses. Parsing does not, so it can come first.
void require_shallow(const LargeJson& value, int depth = 0) {
  if (depth > kMaxJsonDepth) throw InputError("JSON nested more than {} deep", kMaxJsonDepth);
  if (!value.is_structured()) return;
  for (const LargeJson& inner : value) require_shallow(inner, depth + 1);
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return split(text, text.find('\n') == std::string_view::npos ? "\r" : "\n");
}

LargeJson read_large_json(const fs::path& file) {
  const std::string text = read_file(file);
  return reading(file, [&] {
    LargeJson content = LargeJson::parse(text);
    require_shallow(content);
    return content;
  });
}

std::string to_text(const LargeJson& value) {
  return value.dump(-1, ' ', false, LargeJson::error_handler_t::replace);
}

LargeJson vocabulary_json(const Tokenizer& tokenizer) {
  LargeJson vocabulary = LargeJson::object();
  for (TokenId id = 0; id < tokenizer.size(); ++id) vocabulary[tokenizer.token(id)] = id;
  return vocabulary;
}

LargeJson added_tokens_json(const Tokenizer& tokenizer, const std::vector<AddedToken>& added) {
  std::map<TokenId, AddedToken> by_id;
  for (const AddedToken& token : added) {
    if (const auto id = tokenizer.find(token.content)) by_id[*id] = token;
  }
  LargeJson entries = LargeJson::array();
  for (const auto& [id, token] : by_id) {
    entries.push_back({{"id", id},
                       {"content", token.content},
                       {"special", token.special},
                       {"normalized", token.normalised},
                       {"single_word", false},
                       {"lstrip", token.lstrip},
                       {"rstrip", token.rstrip}});
  }
  return entries;
}

void write_tokenizer_config(const fs::path& folder, Json settings, const Json& overrides) {
  if (!overrides.is_null()) settings.update(overrides);
  write_file(folder / "tokenizer_config.json", to_document(settings));
}

}  // namespace nlptrain::text
