#include "wordpiece_files.h"

#include <algorithm>
#include <array>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"
#include "tokenizer_json.h"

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
  const LargeJson& normaliser = file.at("normalizer");
  if (model.contains("merges") || model.value("type", "WordPiece") != "WordPiece" ||
      normaliser.is_null() || normaliser.at("type") != "BertNormalizer" ||
      file.at("pre_tokenizer").at("type") != "BertPreTokenizer") {
    throw InputError("only BERT's WordPiece tokenizer is supported");
  }
  WordPieceDefinition definition;
  for (const auto& [token, id] : model.at("vocab").items())
    place_token(definition, token, whole_number(id));
  for (const LargeJson& entry : file.value("added_tokens", LargeJson::array()))
    add_token(definition, entry, whole_number(entry.at("id")));
  definition.unknown = model.value("unk_token", definition.unknown);
  definition.continuation_prefix =
      model.value("continuing_subword_prefix", definition.continuation_prefix);
  if (has(model, "max_input_chars_per_word"))
    definition.max_word_characters = whole_number(model["max_input_chars_per_word"]);
  const bool lowercase = flag(normaliser, "lowercase", true);
  definition.normalisation = {.clean = flag(normaliser, "clean_text", true),
                              .split_chinese = flag(normaliser, "handle_chinese_chars", true),
                              .strip_accents = flag(normaliser, "strip_accents", lowercase),
                              .lowercase = lowercase};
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

// Others, such as BertJapaneseTokenizer, have BERT's files and cut words in their own way.
void require_bert_class(const fs::path& folder) {
  constexpr std::array kLikeBert{"Bert",
                                 "DistilBert",
                                 "Electra",
                                 "MobileBert",
                                 "SqueezeBert",
                                 "ConvBert",
                                 "LayoutLM",
                                 "Lxmert",
                                 "RetriBert",
                                 "MPNet",
                                 "DPRQuestionEncoder",
                                 "DPRContextEncoder",
                                 "DPRReader",
                                 "PreTrained"};
  for (const fs::path& file : {folder / "tokenizer_config.json", folder / "config.json"}) {
    // A vocabulary may lie beside any config.json, such as nlptrain's own.
    const Json config = fs::exists(file)
                            ? Json::parse(read_file(file), nullptr, /*allow_exceptions=*/false)
                            : Json();
    const Json name = value_at_key(config, "tokenizer_class");
    if (!name.is_string()) continue;
    const std::string family(split(name.get_ref<const std::string&>(), "Tokenizer").front());
    if (name == "TokenizersBackend" || std::ranges::count(kLikeBert, family) > 0) return;
    throw InputError(
        "{}: the tokenizer_class {} is not supported; WordPiece is, as BertTokenizer runs it",
        file.string(), to_line(name));
  }
}

WordPiece finish(const fs::path& file, WordPieceDefinition definition) {
  require_bert_class(file.parent_path());
  if (const fs::path config_file = file.parent_path() / "tokenizer_config.json";
      fs::exists(config_file)) {
    const Json config = read_json_object(config_file);
    reading(config_file, [&] { apply_config(config, definition); });
  }
  return reading(file, [&] { return WordPiece(std::move(definition)); });
}

}  // namespace

WordPiece load_wordpiece(const fs::path& file, const LargeJson& content) {
  return finish(file, reading(file, [&] { return parse_wordpiece_json(content); }));
}

WordPiece load_wordpiece(const fs::path& vocabulary_file) {
  WordPieceDefinition definition = parse_vocabulary(read_file(vocabulary_file));
  apply_older_files(vocabulary_file.parent_path(), definition);
  return finish(vocabulary_file, std::move(definition));
}

void WordPiece::save(const std::filesystem::path& folder, const Json& config) const {
  const BertNormalisation& normalisation = definition_.normalisation;
  const LargeJson file = {
      {"version", "1.0"},
      {"added_tokens", added_tokens_json(*this, added_tokens())},
      {"normalizer",
       {{"type", "BertNormalizer"},
        {"clean_text", normalisation.clean},
        {"handle_chinese_chars", normalisation.split_chinese},
        {"strip_accents", normalisation.strip_accents},
        {"lowercase", normalisation.lowercase}}},
      {"pre_tokenizer", {{"type", "BertPreTokenizer"}}},
      {"post_processor",
       {{"type", "BertProcessing"},
        {"cls", {definition_.first, first_id()}},
        {"sep", {definition_.separator, separator_id()}}}},
      {"decoder",
       {{"type", "WordPiece"}, {"prefix", definition_.continuation_prefix}, {"cleanup", true}}},
      {"model",
       {{"type", "WordPiece"},
        {"unk_token", definition_.unknown},
        {"continuing_subword_prefix", definition_.continuation_prefix},
        {"max_input_chars_per_word", definition_.max_word_characters},
        {"vocab", vocabulary_json(*this)}}}};
  write_file(folder / "tokenizer.json", to_text(file));
  write_file(folder / "vocab.txt", join(definition_.tokens, "\n") + "\n");
  write_tokenizer_config(folder,
                         {{"tokenizer_class", "BertTokenizer"},
                          {"do_lower_case", normalisation.lowercase},
                          {"strip_accents", normalisation.strip_accents},
                          {"tokenize_chinese_chars", normalisation.split_chinese},
                          {"unk_token", definition_.unknown},
                          {"cls_token", definition_.first},
                          {"sep_token", definition_.separator}},
                         with_truncation(config));
}

}  // namespace nlptrain::text
