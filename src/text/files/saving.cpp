#include "saving.h"

#include <map>

#include "post_processor.h"

namespace nlptrain::text {
namespace {

std::map<TokenId, LargeJson> added_token_entries(const Definition& definition,
                                                 const Vocabulary& vocabulary) {
  std::map<TokenId, LargeJson> entries;
  for (const AddedToken& token : definition.added) {
    entries[vocabulary.required(token.content)] = {
        {"content", token.content},       {"special", token.special},
        {"normalized", token.normalised}, {"single_word", token.single_word},
        {"lstrip", token.lstrip},         {"rstrip", token.rstrip}};
  }
  return entries;
}

LargeJson stage_json(const Steps& steps, const char* list) {
  if (steps.size() > 1) return {{"type", "Sequence"}, {list, steps}};
  return steps.empty() ? LargeJson() : steps.front();
}

LargeJson token_ids_json(const Definition& definition) {
  LargeJson ids = LargeJson::object();
  for (std::size_t id = 0; id < definition.model.size; ++id) ids[definition.tokens[id]] = id;
  return ids;
}

std::string text_of(const LargeJson& json) {
  return json.dump(-1, ' ', false, LargeJson::error_handler_t::replace);
}

// It has the settings that a tokenizer without a tokenizer.json can have.
LargeJson model_json(const Definition& definition) {
  const ModelDefinition& model = definition.model;
  LargeJson json = {{"type", kAlgorithmNames.at(static_cast<std::size_t>(model.algorithm))}};
  if (model.algorithm == Algorithm::kUnigram) {
    for (std::size_t id = 0; id < model.size; ++id)
      json["vocab"].push_back(LargeJson::array({definition.tokens[id], model.scores[id]}));
    if (model.unknown) json["unk_id"] = *model.unknown;
    return json;
  }
  json["vocab"] = token_ids_json(definition);
  if (model.unknown) json["unk_token"] = definition.tokens[*model.unknown];
  if (model.algorithm == Algorithm::kWordPiece) {
    json["continuing_subword_prefix"] = model.continuation_prefix;
    json["max_input_chars_per_word"] = model.max_word_characters;
  }
  if (model.algorithm == Algorithm::kBpe) json["merges"] = LargeJson::array();
  for (const auto& [left, right] : model.merges)
    json["merges"].push_back(LargeJson::array({left, right}));
  if (!model.word_end_suffix.empty()) json["end_of_word_suffix"] = model.word_end_suffix;
  return json;
}

std::string tokenizer_json_text(const Definition& definition, const Vocabulary& vocabulary) {
  LargeJson file = {{"version", "1.0"},
                    {"added_tokens", LargeJson::array()},
                    {"normalizer", stage_json(definition.normalisers, "normalizers")},
                    {"pre_tokenizer", stage_json(definition.splitters, "pretokenizers")},
                    {"post_processor", post_processor_json(definition)},
                    {"decoder", stage_json(definition.decoders, "decoders")}};
  file["model"] = model_json(definition);
  for (auto& [id, entry] : added_token_entries(definition, vocabulary)) {
    entry["id"] = id;
    file["added_tokens"].push_back(entry);
  }
  return text_of(file);
}

// For programs that cannot read a tokenizer.json, which is all that is fetched from a hub.
void add_older_files(const Definition& definition, const fs::path& folder) {
  if (definition.family == Family::kBert && !definition.files.contains("vocab.txt")) {
    std::string lines;
    for (std::size_t id = 0; id < definition.model.size; ++id)
      lines += definition.tokens[id] + "\n";
    write_file(folder / "vocab.txt", lines);
  }
  if (definition.family != Family::kByteLevel) return;
  if (!definition.files.contains("vocab.json"))
    write_file(folder / "vocab.json", text_of(token_ids_json(definition)));
  if (!definition.files.contains("merges.txt")) {
    std::string lines = "#version: 0.2\n";
    for (const auto& [left, right] : definition.model.merges)
      lines += fmt::format("{} {}\n", left, right);
    write_file(folder / "merges.txt", lines);
  }
}

}  // namespace

void keep_given_config(const fs::path& folder, Definition& definition) {
  const fs::path file = folder / "tokenizer_config.json";
  if (!fs::exists(file)) return;
  Json config = read_json_object(file);
  config.update(definition.config);
  definition.config = std::move(config);
}

void keep_settings(const fs::path& folder, const TokenizerSettings& settings,
                   Definition& definition) {
  Json& config = definition.config;
  config["tokenizer_class"] = settings.class_name;
  // A role that is left out would get the class's default, which may be a new token.
  for (const char* role : kRoles) config[role] = nullptr;
  for (const auto& [role, token] : definition.roles) config[role] = token;
  keep_given_config(folder, definition);
}

void save_files(const Definition& definition, const Vocabulary& vocabulary, const fs::path& folder,
                const Json& overrides) {
  for (const auto& [name, content] : definition.files) write_file(folder / name, content);
  if (!definition.files.contains("tokenizer.json") && !definition.marian)
    write_file(folder / "tokenizer.json", tokenizer_json_text(definition, vocabulary));
  add_older_files(definition, folder);
  Json config = definition.config;
  // The given tokenizer.json may lack some that the files beside it added.
  Json& added = config["added_tokens_decoder"] = Json::object();
  for (const auto& [id, entry] : added_token_entries(definition, vocabulary))
    added[std::to_string(id)] = entry;
  config.update(overrides);
  write_file(folder / "tokenizer_config.json", to_document(config));
}

}  // namespace nlptrain::text
