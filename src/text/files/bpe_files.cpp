#include "bpe_files.h"

#include <set>

#include "../byte_alphabet.h"
#include "../families.h"
#include "saving.h"
#include "special_tokens.h"

namespace nlptrain::text {
namespace {

using Merge = std::pair<std::string, std::string>;

Merge parse_merge(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, " ");
  if (parts.size() != 2) {
    throw InputError("a merge is two tokens with a space between, not {}",
                     to_line(utf8_prefix(text, 60)));
  }
  return {std::string(parts[0]), std::string(parts[1])};
}

std::vector<Merge> parse_merges(const fs::path& file, const std::string& text) {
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

// Whether no text can be unknown to it.
bool spells_every_byte(const Definition& definition) {
  if (definition.splitters.empty() || type_of(definition.splitters.back()) != "ByteLevel" ||
      !definition.model.continuation_prefix.empty() || !definition.model.word_end_suffix.empty())
    return false;
  std::set<std::string_view> missing;
  for (std::size_t byte = 0; byte <= 0xf4; ++byte) {
    const bool occurs_in_utf8 = byte != 0xc0 && byte != 0xc1;
    if (occurs_in_utf8) missing.insert(byte_alphabet()[byte]);
  }
  for (const std::string& token : definition.tokens) {
    if (token.size() <= 2) missing.erase(token);
  }
  return missing.empty();
}

bool has_gpt2_steps(const Definition& definition) {
  const ModelDefinition& model = definition.model;
  const Steps& splitters = definition.splitters;
  return definition.normalisers.empty() && splitters.size() == 1 &&
         type_of(splitters.front()) == "ByteLevel" && flag(splitters.front(), "use_regex", true) &&
         model.continuation_prefix.empty() && model.word_end_suffix.empty() && !model.unknown &&
         !model.byte_fallback && !model.ignores_merges;
}

void frame_as_roberta(const TokenizerSettings& settings, Definition& definition) {
  definition.framing = roberta_framing(definition);
  if (settings.trims_offsets) definition.trimming = OffsetTrimming{settings.add_prefix_space};
}

// GPT2Tokenizer without a tokenizer.json frames each text of a pair on its own.
Framing gpt2_framing(const TokenizerSettings& settings, const Definition& definition) {
  const TokenIds first = settings.add_bos_token ? role_ids(definition, "bos_token") : TokenIds{};
  const TokenIds last = settings.add_eos_token ? role_ids(definition, "eos_token") : TokenIds{};
  if (settings.with_segments && !first.empty())
    throw InputError("add_bos_token with token types is not supported");
  return {first, joined(last, first), last, settings.with_segments};
}

// For a vocabulary that has no config beside it.
TokenizerClass evident_class(const LargeJson& vocabulary) {
  if (vocabulary.contains("<s>") && vocabulary.contains("<mask>")) return TokenizerClass::kRoberta;
  return vocabulary.contains("<|endoftext|>") ? TokenizerClass::kGpt2 : TokenizerClass::kGeneric;
}

}  // namespace

void parse_bpe_model(const LargeJson& model, Definition& definition) {
  if (has(model, "dropout") && model["dropout"] != 0)
    throw InputError("model: BPE with dropout is not supported");
  definition.tokens = parse_token_ids(model.at("vocab"));
  ModelDefinition& bpe = definition.model;
  for (const LargeJson& merge : model.at("merges"))
    bpe.merges.push_back(merge.is_string() ? parse_merge(merge.get<std::string>())
                                           : merge.get<Merge>());
  bpe.continuation_prefix = string_at(model, "continuing_subword_prefix", "");
  bpe.word_end_suffix = string_at(model, "end_of_word_suffix", "");
  bpe.ignores_merges = flag(model, "ignore_merges", false);
  if (spells_every_byte(definition)) return;
  if (has(model, "unk_token"))
    bpe.unknown = required_id(definition.tokens, model["unk_token"].get<std::string>());
  bpe.fuses_unknown = flag(model, "fuse_unk", false);
  bpe.byte_fallback = flag(model, "byte_fallback", false);
}

bool apply_bpe_class(const TokenizerSettings& settings, Definition& definition) {
  if (!has_gpt2_steps(definition)) return false;
  set_byte_level_steps(settings.tokenizer_class == TokenizerClass::kGeneric
                           ? definition.splitters.front().at("add_prefix_space").get<bool>()
                           : settings.add_prefix_space,
                       definition);
  if (settings.tokenizer_class != TokenizerClass::kRoberta) return false;
  frame_as_roberta(settings, definition);
  return true;
}

Definition read_byte_level_files(const fs::path& folder) {
  const fs::path vocabulary_file = folder / "vocab.json";
  Definition definition{.model = {.algorithm = Algorithm::kBpe}};
  const LargeJson vocabulary = parse_large_json(
      vocabulary_file, definition.files["vocab.json"] = read_file(vocabulary_file));
  const TokenizerSettings settings =
      read_tokenizer_settings(folder, Algorithm::kBpe, evident_class(vocabulary));
  definition.model.merges = parse_merges(
      folder / "merges.txt", definition.files["merges.txt"] = read_file(folder / "merges.txt"));
  set_byte_level_steps(settings.add_prefix_space, definition);
  reading(vocabulary_file, [&] {
    if (settings.tokenizer_class == TokenizerClass::kGeneric) {
      throw InputError(
          "without a tokenizer.json, only GPT-2's and RoBERTa's steps are known; if they suit this "
          "vocabulary, set tokenizer_class to GPT2Tokenizer or RobertaTokenizer in a "
          "tokenizer_config.json beside it");
    }
    definition.tokens = parse_token_ids(vocabulary);
    add_tokens(settings, definition);
    if (settings.tokenizer_class == TokenizerClass::kRoberta) {
      frame_as_roberta(settings, definition);
    } else {
      definition.framing = gpt2_framing(settings, definition);
    }
  });
  keep_settings(folder, settings, definition);
  return definition;
}

}  // namespace nlptrain::text
