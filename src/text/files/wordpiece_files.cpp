#include "wordpiece_files.h"

#include <algorithm>
#include <array>

#include "../families.h"
#include "saving.h"
#include "tokenizer_settings.h"

namespace nlptrain::text {
namespace {

constexpr std::array kUsualSpecialTokens{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"};

void place_token(WordPieceDefinition& definition, const std::string& token, std::int64_t id) {
  constexpr std::int64_t kMaxTokens = 10'000'000;
  if (id < 0 || id >= kMaxTokens) throw InputError("the id {} is out of range", id);
  if (id >= std::ssize(definition.tokens)) definition.tokens.resize(id + 1);
  definition.tokens[id] = token;
}

template <class Object>
void add_token(WordPieceDefinition& definition, const Object& entry, std::int64_t id) {
  const AddedToken token = parse_added_token(entry, flag(entry, "special", false));
  constexpr std::size_t kMostAdded = 100'000;
  if (definition.added.size() == kMostAdded)
    throw InputError("more than {} added tokens", kMostAdded);
  place_token(definition, token.content, id);
  std::erase_if(definition.added,
                [&](const AddedToken& other) { return other.content == token.content; });
  definition.added.push_back(token);
}

WordPieceDefinition parse_wordpiece_json(const LargeJson& file) {
  const LargeJson& model = file.at("model");
  WordPieceDefinition definition;
  for (const auto& [token, id] : model.at("vocab").items())
    place_token(definition, token, whole_number(id));
  definition.unknown = model.value("unk_token", definition.unknown);
  definition.continuation_prefix =
      model.value("continuing_subword_prefix", definition.continuation_prefix);
  if (has(model, "max_input_chars_per_word"))
    definition.max_word_characters = whole_number(model["max_input_chars_per_word"]);
  definition.normalisation = bert_normalisation_of(file.at("normalizer"));
  return definition;
}

WordPieceDefinition parse_vocabulary(std::string_view text) {
  WordPieceDefinition definition;
  for (const std::string_view line : lines_of(text)) definition.tokens.emplace_back(trim(line));
  while (!definition.tokens.empty() && definition.tokens.back().empty())
    definition.tokens.pop_back();
  for (const char* token : kUsualSpecialTokens) {
    if (std::ranges::count(definition.tokens, token) > 0)
      definition.added.push_back({.content = token});
  }
  const bool cased = std::ranges::any_of(definition.tokens, [](const std::string& token) {
    return !token.empty() && is_ascii_upper(token.front());
  });
  definition.normalisation.lowercase = definition.normalisation.strip_accents = !cased;
  return definition;
}

void apply_config(const Json& config, WordPieceDefinition& definition) {
  BertNormalisation& normalisation = definition.normalisation;
  if (config.contains("do_lower_case")) {
    normalisation.lowercase = normalisation.strip_accents = flag(config, "do_lower_case", true);
  }
  normalisation.strip_accents = flag(config, "strip_accents", normalisation.strip_accents);
  normalisation.split_chinese = flag(config, "tokenize_chinese_chars", normalisation.split_chinese);
  const auto read_name = [&](const char* key, std::string& name) {
    if (!config.contains(key) || config[key].is_null()) return;
    name = config[key].is_object() ? config[key].at("content") : config[key];
  };
  read_name("unk_token", definition.unknown);
  read_name("cls_token", definition.first);
  read_name("sep_token", definition.separator);
  const Json added = config.value("added_tokens_decoder", Json::object());
  for (const auto& [id, entry] : added.items())
    add_token(definition, entry, whole_number(parse_json(id, "an id")));
}

// Before tokenizer.json and `added_tokens_decoder`, added tokens had files of their own.
void apply_older_files(const fs::path& folder, WordPieceDefinition& definition) {
  const fs::path added_file = folder / "added_tokens.json";
  const fs::path special_file = folder / "special_tokens_map.json";
  if (!fs::exists(added_file)) return;
  const std::string special =
      fs::exists(special_file) ? to_line(read_json_object(special_file)) : "";
  const Json added = read_json_object(added_file);
  reading(added_file, [&] {
    for (const auto& [content, id] : added.items()) {
      const bool is_special = special.find(to_line(content)) != std::string::npos;
      add_token(definition,
                Json{{"content", content}, {"special", is_special}, {"normalized", true}},
                whole_number(id));
    }
  });
}

void apply_config_file(const fs::path& folder, WordPieceDefinition& definition) {
  const fs::path file = folder / "tokenizer_config.json";
  if (!fs::exists(file)) return;
  const Json config = read_json_object(file);
  reading(file, [&] { apply_config(config, definition); });
}

// The model has the first `pieces` tokens.
Definition finish_bert(const fs::path& file, WordPieceDefinition wordpiece, std::size_t pieces) {
  Definition definition = reading(file, [&] { return describe_bert(std::move(wordpiece)); });
  definition.model.size = pieces;
  keep_given_config(file.parent_path(), definition);
  // The class that the model is saved with decides whether there are token types.
  definition.config.erase("model_input_names");
  return definition;
}

}  // namespace

std::optional<Definition> read_bert_json(const fs::path& file, const LargeJson& content) {
  const bool has_bert_steps = reading(file, [&] {
    return has(content, "normalizer") && type_of(content["normalizer"]) == "BertNormalizer" &&
           has(content, "pre_tokenizer") && type_of(content["pre_tokenizer"]) == "BertPreTokenizer";
  });
  if (!has_bert_steps) return std::nullopt;
  WordPieceDefinition wordpiece = reading(file, [&] { return parse_wordpiece_json(content); });
  const std::size_t pieces = wordpiece.tokens.size();
  reading(file, [&] {
    for (const LargeJson& entry : content.value("added_tokens", LargeJson::array()))
      add_token(wordpiece, entry, whole_number(entry.at("id")));
  });
  apply_config_file(file.parent_path(), wordpiece);
  if (std::ranges::count(wordpiece.tokens, wordpiece.first) == 0) return std::nullopt;
  return finish_bert(file, std::move(wordpiece), pieces);
}

Definition read_bert_vocabulary(const fs::path& file) {
  const std::string text = read_file(file);
  WordPieceDefinition wordpiece = parse_vocabulary(text);
  const std::size_t pieces = wordpiece.tokens.size();
  apply_older_files(file.parent_path(), wordpiece);
  require_bert_class(file.parent_path());
  apply_config_file(file.parent_path(), wordpiece);
  Definition definition = finish_bert(file, std::move(wordpiece), pieces);
  definition.files["vocab.txt"] = text;
  return definition;
}

}  // namespace nlptrain::text
