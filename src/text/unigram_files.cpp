#include "unigram_files.h"

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "post_processor.h"
#include "sentencepiece_model.h"
#include "special_tokens.h"

namespace nlptrain::text {
namespace {

namespace iterators = boost::archive::iterators;
using TextIterator = std::string::const_iterator;

std::string to_base64(const std::string& bytes) {
  using Encoder = iterators::base64_from_binary<iterators::transform_width<TextIterator, 6, 8>>;
  std::string text(Encoder(bytes.begin()), Encoder(bytes.end()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

std::string from_base64(const std::string& text) {
  using Decoder = iterators::transform_width<iterators::binary_from_base64<TextIterator>, 8, 6>;
  if (text.size() % 4 != 0) throw InputError("the precompiled_charsmap is damaged");
  try {
    // Padding decodes as zeros.
    std::string bytes(Decoder(text.begin()), Decoder(text.end()));
    bytes.resize((text.find_last_not_of('=') + 1) * 3 / 4);
    return bytes;
  } catch (const iterators::dataflow_exception&) {
    throw InputError("the precompiled_charsmap is damaged");
  }
}

// Of a normalizer or a pre_tokenizer.
std::vector<LargeJson> steps_of(const LargeJson& file, const char* stage, const char* list) {
  if (!has(file, stage)) return {};
  if (file[stage].at("type") == "Sequence") return file[stage].at(list);
  return {file[stage]};
}

// The classes of T5 and XLM-RoBERTa have these steps, whatever the file says.
void require_unigram_pipeline(const LargeJson& file) {
  const std::vector<LargeJson> normalizers = steps_of(file, "normalizer", "normalizers");
  const std::vector<LargeJson> splitters = steps_of(file, "pre_tokenizer", "pretokenizers");
  const bool is_usual =
      (normalizers.empty() ||
       (normalizers.size() == 1 && normalizers[0].at("type") == "Precompiled")) &&
      splitters.size() == 2 && splitters[0].at("type") == "WhitespaceSplit" &&
      splitters[1].at("type") == "Metaspace" && splitters[1].at("replacement") == kWordMark &&
      splitters[1].value("prepend_scheme", "always") == "always" &&
      flag(splitters[1], "add_prefix_space", true) && flag(splitters[1], "split", true) &&
      !flag(file.at("model"), "byte_fallback", false);
  if (!is_usual) {
    throw InputError(
        "Unigram is supported only with the steps of T5 and XLM-RoBERTa: Precompiled, "
        "WhitespaceSplit and Metaspace, and no byte_fallback");
  }
}

Framing t5_framing(const Vocabulary& vocabulary) {
  const TokenIds end = role_ids(vocabulary, "eos_token");
  return {.between = end, .after = end};
}

// Adds the special tokens, and what the class lays down.
void apply_settings(const TokenizerSettings& settings, UnigramDefinition& definition) {
  add_tokens(settings, definition);
  definition.cleans_spaces = settings.cleans_spaces;
  if (settings.tokenizer_class == TokenizerClass::kT5) definition.framing = t5_framing(definition);
  if (settings.tokenizer_class != TokenizerClass::kXlmRoberta) return;
  if (!settings.add_prefix_space)
    throw InputError("XLMRobertaTokenizer is supported only with add_prefix_space");
  definition.framing = roberta_framing(definition);
}

UnigramDefinition parse_unigram_json(const LargeJson& file, TokenizerSettings settings) {
  UnigramDefinition definition;
  const LargeJson& model = file.at("model");
  for (const LargeJson& piece : model.at("vocab")) {
    definition.tokens.push_back(piece.at(0));
    definition.scores.push_back(piece.at(1));
  }
  definition.unknown = whole_number(model.at("unk_id"));
  for (const LargeJson& step : steps_of(file, "normalizer", "normalizers")) {
    if (step.at("type") == "Precompiled" && has(step, "precompiled_charsmap"))
      definition.character_map = from_base64(step["precompiled_charsmap"]);
  }
  if (settings.tokenizer_class == TokenizerClass::kGeneric) {
    require_unigram_pipeline(file);
    if (has(file, "post_processor"))
      definition.framing = parse_post_processor(file["post_processor"], settings.with_segments);
  }
  take_added_tokens(file, settings);
  apply_settings(settings, definition);
  return definition;
}

// Each class puts tokens of its own round the pieces of the file.
void arrange_pieces(const TokenizerSettings& settings, UnigramDefinition& definition) {
  const auto append = [&](std::string token) {
    definition.tokens.push_back(std::move(token));
    definition.scores.push_back(0);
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
  definition.scores.insert(definition.scores.begin(), 0);
  definition.unknown = 3;
  append("<mask>");
}

Json class_settings(const UnigramDefinition& definition) {
  if (is_framed_as_roberta(definition)) return {{"tokenizer_class", "XLMRobertaTokenizer"}};
  const auto& [before, between, after, has_segments] = definition.framing;
  // T5's class takes the unknown token's id for granted.
  const bool is_t5 = before.empty() && !after.empty() && between == after && !has_segments &&
                     after == role_ids(definition, "eos_token") && definition.unknown == 2;
  if (!is_t5) return {{"tokenizer_class", "PreTrainedTokenizerFast"}};
  std::int64_t sentinels = 0;
  while (std::ranges::count(definition.added, sentinel_token(sentinels), &AddedToken::content) > 0)
    ++sentinels;
  return {{"tokenizer_class", "T5Tokenizer"}, {"extra_ids", sentinels}};
}

}  // namespace

Unigram load_unigram(const fs::path& file, const LargeJson& content) {
  const TokenizerSettings settings =
      read_tokenizer_settings(file.parent_path(), Algorithm::kUnigram);
  return reading(file, [&] { return Unigram(parse_unigram_json(content, settings)); });
}

Unigram load_unigram(const fs::path& model_file) {
  const bool is_xlm = model_file.filename() == kSentencePieceFiles[1];
  TokenizerSettings settings =
      read_tokenizer_settings(model_file.parent_path(), Algorithm::kUnigram,
                              is_xlm ? TokenizerClass::kXlmRoberta : TokenizerClass::kT5);
  const std::string bytes = read_file(model_file);
  return reading(model_file, [&] {
    if (settings.tokenizer_class == TokenizerClass::kGeneric)
      throw InputError("its tokenizer_class must be T5Tokenizer or XLMRobertaTokenizer");
    UnigramDefinition definition = parse_sentencepiece_model(bytes);
    arrange_pieces(settings, definition);
    std::unordered_map<std::string_view, std::int64_t> ids;
    for (std::int64_t id = 0; const std::string& token : definition.tokens)
      ids.emplace(token, id++);
    for (const AddedToken& token : std::exchange(definition.added, {})) {
      const auto found = ids.find(token.content);
      settings.added.try_emplace(found == ids.end() ? std::ssize(definition.tokens) : found->second,
                                 token);
    }
    apply_settings(settings, definition);
    return Unigram(std::move(definition));
  });
}

void Unigram::save(const std::filesystem::path& folder, const Json& config) const {
  LargeJson pieces = LargeJson::array();
  for (std::size_t id = 0; id < definition_.scores.size(); ++id)
    pieces.push_back(LargeJson::array({definition_.tokens[id], definition_.scores[id]}));
  LargeJson normalizer;
  if (!definition_.character_map.empty()) {
    normalizer = {{"type", "Precompiled"},
                  {"precompiled_charsmap", to_base64(definition_.character_map)}};
  }
  const LargeJson at_spaces = {{"type", "WhitespaceSplit"}};
  const LargeJson marks = {{"type", "Metaspace"},
                           {"replacement", kWordMark},
                           {"prepend_scheme", "always"},
                           {"split", true}};
  const LargeJson file = {
      {"version", "1.0"},
      {"added_tokens", added_tokens_json(*this, added_tokens())},
      {"normalizer", normalizer},
      {"pre_tokenizer",
       {{"type", "Sequence"}, {"pretokenizers", LargeJson::array({at_spaces, marks})}}},
      {"post_processor", post_processor_json(*this)},
      {"decoder", marks},
      {"model", {{"type", "Unigram"}, {"unk_id", definition_.unknown}, {"vocab", pieces}}}};
  write_file(folder / "tokenizer.json", to_text(file));
  Json settings = class_settings(definition_);
  settings["clean_up_tokenization_spaces"] = definition_.cleans_spaces;
  settings.update(special_tokens_json(definition_, file["added_tokens"]));
  write_tokenizer_config(folder, settings, with_truncation(config));
}

}  // namespace nlptrain::text
