#include "unigram_files.h"

#include <algorithm>
#include <unordered_map>

#include "../families.h"
#include "../normalise/character_map.h"
#include "../split/splitter.h"
#include "nlptrain/text/unigram.h"
#include "saving.h"
#include "sentencepiece_model.h"
#include "special_tokens.h"

namespace nlptrain::text {
namespace {

bool has_t5_steps(const Definition& definition) {
  const Steps& normalisers = definition.normalisers;
  const Steps& splitters = definition.splitters;
  return (normalisers.empty() ||
          (normalisers.size() == 1 && type_of(normalisers[0]) == "Precompiled")) &&
         splitters.size() == 2 && type_of(splitters[0]) == "WhitespaceSplit" &&
         type_of(splitters[1]) == "Metaspace" && splitters[1].at("replacement") == kWordMark &&
         prepend_scheme_of(splitters[1]) == PrependScheme::kAlways &&
         flag(splitters[1], "split", true) && !definition.model.byte_fallback;
}

Framing t5_framing(const Definition& definition) {
  const TokenIds end = role_ids(definition, "eos_token");
  return {.between = end, .after = end};
}

Definition describe_pieces(const SentencePieceModel& model) {
  Definition definition{.model = {.algorithm = Algorithm::kUnigram, .unknown = 0}};
  for (const auto& [text, score, kind] : model.pieces) {
    if (kind == SentencePieceModel::Kind::kUnknown)
      definition.model.unknown = static_cast<TokenId>(definition.tokens.size());
    if (kind == SentencePieceModel::Kind::kUserDefined)
      definition.added.push_back({.content = text, .special = false});
    definition.tokens.push_back(text);
    definition.model.scores.push_back(score);
  }
  set_sentencepiece_steps(model.character_map, definition);
  return definition;
}

// Each class puts tokens of its own round the pieces of the file.
void arrange_pieces(const TokenizerSettings& settings, Definition& definition) {
  const auto append = [&](std::string token) {
    definition.tokens.push_back(std::move(token));
    definition.model.scores.push_back(0);
  };
  if (settings.tokenizer_class == TokenizerClass::kT5) {
    for (std::int64_t number = settings.sentinels - 1; number >= 0; --number)
      append(sentinel_token(number));
    return;
  }
  const std::vector<std::string> own{"<unk>", "<s>", "</s>"};
  if (definition.tokens.size() < own.size() ||
      !std::ranges::equal(own, std::span(definition.tokens).first(own.size())))
    throw InputError("XLM-RoBERTa's pieces must begin with <unk>, <s> and </s>");
  definition.tokens.erase(definition.tokens.begin(), definition.tokens.begin() + std::ssize(own));
  definition.tokens.insert(definition.tokens.begin(), {"<s>", "<pad>", "</s>", "<unk>"});
  definition.model.scores.insert(definition.model.scores.begin(), 0);
  definition.model.unknown = 3;
  append("<mask>");
}

}  // namespace

void parse_unigram_model(const LargeJson& model, Definition& definition) {
  for (const LargeJson& piece : model.at("vocab")) {
    definition.tokens.push_back(piece.at(0));
    definition.model.scores.push_back(piece.at(1));
  }
  if (!has(model, "unk_id")) throw InputError("model: Unigram without an unk_id is not supported");
  definition.model.unknown = whole_number(model["unk_id"]);
  definition.model.byte_fallback = flag(model, "byte_fallback", false);
}

bool apply_unigram_class(const TokenizerSettings& settings, Definition& definition) {
  if (settings.tokenizer_class == TokenizerClass::kMarian)
    throw InputError("MarianTokenizer does not read it, but source.spm, target.spm and vocab.json");
  const bool is_generic = settings.tokenizer_class == TokenizerClass::kGeneric;
  definition.cleans_spaces = settings.cleans_spaces;
  if (is_generic && !has_t5_steps(definition)) return false;
  std::string character_map;
  for (const LargeJson& step : definition.normalisers) {
    if (type_of(step) == "Precompiled") character_map = compiled_map_of(step);
  }
  set_sentencepiece_steps(character_map, definition);
  if (is_generic) return false;
  const bool is_t5 = settings.tokenizer_class == TokenizerClass::kT5;
  if (!is_t5 && !settings.add_prefix_space)
    throw InputError("XLMRobertaTokenizer is supported only with add_prefix_space");
  definition.framing = is_t5 ? t5_framing(definition) : roberta_framing(definition);
  return true;
}

Definition read_sentencepiece_file(const fs::path& file) {
  const bool is_xlm = file.filename() == kSentencePieceFiles[1];
  TokenizerSettings settings =
      read_tokenizer_settings(file.parent_path(), Algorithm::kUnigram,
                              is_xlm ? TokenizerClass::kXlmRoberta : TokenizerClass::kT5);
  const std::string bytes = read_file(file);
  Definition definition;
  reading(file, [&] {
    if (settings.tokenizer_class == TokenizerClass::kGeneric ||
        settings.tokenizer_class == TokenizerClass::kMarian)
      throw InputError("its tokenizer_class must be T5Tokenizer or XLMRobertaTokenizer");
    definition = describe_pieces(parse_sentencepiece_model(bytes));
    arrange_pieces(settings, definition);
    std::unordered_map<std::string_view, std::int64_t> ids;
    for (std::int64_t id = 0; const std::string& token : definition.tokens)
      ids.emplace(token, id++);
    for (const AddedToken& token : std::exchange(definition.added, {})) {
      const auto found = ids.find(token.content);
      settings.added.try_emplace(found == ids.end() ? std::ssize(definition.tokens) : found->second,
                                 token);
    }
    add_tokens(settings, definition);
    apply_unigram_class(settings, definition);
  });
  const bool is_t5 = settings.tokenizer_class == TokenizerClass::kT5;
  definition.files[kSentencePieceFiles[is_t5 ? 0 : 1]] = bytes;
  keep_settings(file.parent_path(), settings, definition);
  return definition;
}

}  // namespace nlptrain::text
