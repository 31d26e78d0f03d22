#include "byte_level_files.h"

#include "post_processor.h"
#include "special_tokens.h"

namespace nlptrain::text {
namespace {

using Merge = std::pair<std::string, std::string>;

std::vector<std::string> parse_byte_level_vocabulary(const LargeJson& vocabulary) {
  if (!vocabulary.is_object()) throw InputError("expected an object of tokens and their ids");
  std::vector<std::string> tokens(vocabulary.size());
  for (const auto& [token, value] : vocabulary.items()) {
    const std::int64_t id = value.is_number_integer() ? value.get<std::int64_t>() : -1;
    if (id < 0 || id >= std::ssize(tokens) || !tokens[id].empty()) {
      throw InputError("the id of {} is wrong: {} tokens must have the ids 0 to {}, each once",
                       to_line(token), tokens.size(), tokens.size() - 1);
    }
    tokens[id] = token;
  }
  return tokens;
}

Merge parse_merge(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, " ");
  if (parts.size() != 2) {
    throw InputError("a merge is two tokens with a space between, not {}",
                     to_line(utf8_prefix(text, 60)));
  }
  return {std::string(parts[0]), std::string(parts[1])};
}

std::vector<Merge> read_merges(const fs::path& file) {
  const std::string text = read_file(file);
  std::vector<Merge> merges;
  std::int64_t number = 0;
  for (std::string_view line : lines_of(text)) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with("#version")) continue;
    merges.push_back(
        blaming(fmt::format("{}:{}", file.string(), number), [&] { return parse_merge(line); }));
  }
  if (merges.empty() && trim(text).empty())
    throw InputError("{}: the file is empty", file.string());
  return merges;
}

void require_byte_level_pipeline(const LargeJson& file) {
  if (has(file, "normalizer")) throw InputError("BPE with a normalizer is not supported");
  if (!has(file, "pre_tokenizer") || file["pre_tokenizer"].at("type") != "ByteLevel" ||
      !flag(file["pre_tokenizer"], "use_regex", true)) {
    throw InputError("BPE is supported only with GPT-2's ByteLevel pre_tokenizer");
  }
  const LargeJson& model = file.at("model");
  const auto refuse_unless = [&](const char* key, const LargeJson& neutral) {
    if (has(model, key) && model[key] != neutral)
      throw InputError("BPE with {} is not supported", key);
  };
  refuse_unless("dropout", 0);
  refuse_unless("continuing_subword_prefix", "");
  refuse_unless("end_of_word_suffix", "");
  refuse_unless("ignore_merges", false);
}

// GPT2Tokenizer without a tokenizer.json frames each text of a pair on its own.
Framing gpt2_framing(const TokenizerSettings& settings, const ByteLevelDefinition& definition) {
  const TokenIds first = settings.add_bos_token ? role_ids(definition, "bos_token") : TokenIds{};
  const TokenIds last = settings.add_eos_token ? role_ids(definition, "eos_token") : TokenIds{};
  if (settings.with_segments && !first.empty())
    throw InputError("add_bos_token with token types is not supported");
  return {first, joined(last, first), last, settings.with_segments};
}

ByteLevelDefinition parse_byte_level_json(const LargeJson& file, TokenizerSettings settings) {
  require_byte_level_pipeline(file);
  const LargeJson& model = file.at("model");
  ByteLevelDefinition definition;
  definition.tokens = parse_byte_level_vocabulary(model.at("vocab"));
  for (const LargeJson& merge : model.at("merges")) {
    definition.merges.push_back(merge.is_string() ? parse_merge(merge.get<std::string>())
                                                  : merge.get<Merge>());
  }
  take_added_tokens(file, settings);
  add_tokens(settings, definition);
  definition.add_prefix_space = settings.tokenizer_class == TokenizerClass::kGeneric
                                    ? file["pre_tokenizer"].at("add_prefix_space").get<bool>()
                                    : settings.add_prefix_space;
  if (settings.tokenizer_class == TokenizerClass::kRoberta) {
    definition.framing = roberta_framing(definition);
  } else if (has(file, "post_processor")) {
    definition.framing = parse_post_processor(file["post_processor"], settings.with_segments);
  } else {
    definition.framing.has_segments = settings.with_segments;
  }
  return definition;
}

// The most specific class that frames as the definition does, and so suits the most readers.
const char* class_name(const ByteLevelDefinition& definition) {
  const auto& [before, between, after, has_segments] = definition.framing;
  if (before.empty() && between.empty() && after.empty()) return "GPT2Tokenizer";
  return is_framed_as_roberta(definition) ? "RobertaTokenizer" : "PreTrainedTokenizerFast";
}

// For a vocabulary that has no config beside it.
TokenizerClass evident_class(const LargeJson& vocabulary) {
  if (vocabulary.contains("<s>") && vocabulary.contains("<mask>")) return TokenizerClass::kRoberta;
  return vocabulary.contains("<|endoftext|>") ? TokenizerClass::kGpt2 : TokenizerClass::kGeneric;
}

}  // namespace

ByteLevelBpe load_byte_level_bpe(const fs::path& file, const LargeJson& content) {
  const TokenizerSettings settings =
      read_tokenizer_settings(file.parent_path(), Algorithm::kByteLevelBpe);
  return reading(file, [&] { return ByteLevelBpe(parse_byte_level_json(content, settings)); });
}

ByteLevelBpe load_byte_level_bpe(const fs::path& vocabulary_file, const fs::path& merges_file) {
  const LargeJson vocabulary = read_large_json(vocabulary_file);
  const TokenizerSettings settings = read_tokenizer_settings(
      vocabulary_file.parent_path(), Algorithm::kByteLevelBpe, evident_class(vocabulary));
  ByteLevelDefinition definition;
  definition.merges = read_merges(merges_file);
  definition.add_prefix_space = settings.add_prefix_space;
  return reading(vocabulary_file, [&] {
    if (settings.tokenizer_class == TokenizerClass::kGeneric) {
      throw InputError(
          "nothing says whose vocabulary this is; in a tokenizer_config.json beside it, set "
          "tokenizer_class to GPT2Tokenizer or RobertaTokenizer");
    }
    definition.tokens = parse_byte_level_vocabulary(vocabulary);
    add_tokens(settings, definition);
    definition.framing = settings.tokenizer_class == TokenizerClass::kRoberta
                             ? roberta_framing(definition)
                             : gpt2_framing(settings, definition);
    return ByteLevelBpe(std::move(definition));
  });
}

void ByteLevelBpe::save(const std::filesystem::path& folder, const Json& config) const {
  std::vector<std::string> merges;
  merges.reserve(definition_.merges.size());
  for (const auto& [left, right] : definition_.merges)
    merges.push_back(fmt::format("{} {}", left, right));
  const LargeJson byte_level = {{"type", "ByteLevel"},
                                {"add_prefix_space", definition_.add_prefix_space},
                                {"trim_offsets", true},
                                {"use_regex", true}};
  const LargeJson file = {
      {"version", "1.0"},
      {"added_tokens", added_tokens_json(*this, added_tokens())},
      {"normalizer", nullptr},
      {"pre_tokenizer", byte_level},
      {"post_processor", post_processor_json(*this)},
      {"decoder", byte_level},
      {"model", {{"type", "BPE"}, {"vocab", vocabulary_json(*this)}, {"merges", merges}}}};
  write_file(folder / "tokenizer.json", to_text(file));
  write_file(folder / "vocab.json", to_text(file["model"]["vocab"]));
  merges.insert(merges.begin(), "#version: 0.2");
  write_file(folder / "merges.txt", join(merges, "\n") + "\n");
  Json settings = {{"tokenizer_class", class_name(definition_)},
                   {"add_prefix_space", definition_.add_prefix_space}};
  settings.update(special_tokens_json(definition_, file["added_tokens"]));
  write_tokenizer_config(folder, settings, with_truncation(config));
}

}  // namespace nlptrain::text
