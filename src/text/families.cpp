#include "families.h"

#include <algorithm>
#include <ranges>

#include "base64.h"
#include "nlptrain/text/unigram.h"

namespace nlptrain::text {
namespace {

Framing bert_framing(TokenId first, TokenId separator) {
  return {{first}, {separator}, {separator}, /*has_segments=*/true};
}

bool has_special_token(const WordTokenizerDefinition& words, std::string_view name) {
  return std::ranges::any_of(
      words.added, [&](const AddedToken& token) { return token.special && token.content == name; });
}

}  // namespace

TokenId required_id(const std::vector<std::string>& tokens, std::string_view token) {
  const auto found = std::ranges::find(std::views::reverse(tokens), token);
  if (found == tokens.rend()) throw InputError("the vocabulary has no {} token", token);
  return static_cast<TokenId>(tokens.rend() - found - 1);
}

LargeJson bert_normaliser_step(const BertNormalisation& normalisation) {
  return {{"type", "BertNormalizer"},
          {"clean_text", normalisation.clean},
          {"handle_chinese_chars", normalisation.split_chinese},
          {"strip_accents", normalisation.strip_accents},
          {"lowercase", normalisation.lowercase}};
}

BertNormalisation bert_normalisation_of(const LargeJson& step) {
  const bool lowercase = flag(step, "lowercase", true);
  return {.clean = flag(step, "clean_text", true),
          .split_chinese = flag(step, "handle_chinese_chars", true),
          .strip_accents = flag(step, "strip_accents", lowercase),
          .lowercase = lowercase};
}

Definition describe_bert(WordPieceDefinition wordpiece) {
  Definition definition{.family = Family::kBert,
                        .tokens = std::move(wordpiece.tokens),
                        .added = std::move(wordpiece.added)};
  const std::vector<std::string>& tokens = definition.tokens;
  definition.normalisers.push_back(bert_normaliser_step(wordpiece.normalisation));
  definition.splitters.push_back({{"type", "BertPreTokenizer"}});
  definition.model = {.algorithm = Algorithm::kWordPiece,
                      .size = tokens.size(),
                      .unknown = required_id(tokens, wordpiece.unknown),
                      .continuation_prefix = wordpiece.continuation_prefix,
                      .max_word_characters = wordpiece.max_word_characters};
  const TokenId first = required_id(tokens, wordpiece.first);
  definition.framing = bert_framing(first, required_id(tokens, wordpiece.separator));
  definition.decoders.push_back(
      {{"type", "WordPiece"}, {"prefix", wordpiece.continuation_prefix}, {"cleanup", true}});
  definition.config = {{"tokenizer_class", "BertTokenizer"},
                       {"do_lower_case", wordpiece.normalisation.lowercase},
                       {"strip_accents", wordpiece.normalisation.strip_accents},
                       {"tokenize_chinese_chars", wordpiece.normalisation.split_chinese},
                       {"unk_token", wordpiece.unknown},
                       {"cls_token", wordpiece.first},
                       {"sep_token", wordpiece.separator}};
  return definition;
}

bool is_framed_as_bert(const WordTokenizerDefinition& words) {
  return has_special_token(words, "[CLS]") && has_special_token(words, "[SEP]");
}

Definition describe_words(const WordTokenizerDefinition& words) {
  Definition definition{.family = Family::kWords, .tokens = words.tokens, .added = words.added};
  if (words.lowercase) definition.normalisers.push_back({{"type", "Lowercase"}});
  definition.splitters.push_back({{"type", "WhitespaceSplit"}});
  definition.model = {.size = words.tokens.size(),
                      .unknown = required_id(words.tokens, kUnknownWord),
                      .merges = words.merges};
  if (!words.merges.empty()) {
    definition.model.algorithm = Algorithm::kBpe;
    definition.model.word_end_suffix = kWordEnd;
    definition.decoders.push_back({{"type", "BPEDecoder"}, {"suffix", kWordEnd}});
  }

  definition.config = {{"tokenizer_class", "PreTrainedTokenizerFast"}};
  for (const auto& [role, name] : {std::pair("unk_token", kUnknownWord),
                                   {"bos_token", "<eos>"},
                                   {"eos_token", "<eos>"},
                                   {"pad_token", "[PAD]"},
                                   {"cls_token", "[CLS]"},
                                   {"sep_token", "[SEP]"},
                                   {"mask_token", "[MASK]"}}) {
    if (has_special_token(words, name)) definition.config[role] = name;
  }
  if (is_framed_as_bert(words)) {
    definition.framing =
        bert_framing(required_id(words.tokens, "[CLS]"), required_id(words.tokens, "[SEP]"));
    definition.config["model_input_names"] = {"input_ids", "token_type_ids", "attention_mask"};
  }
  return definition;
}

void set_byte_level_steps(bool add_prefix_space, Definition& definition) {
  const LargeJson step = {{"type", "ByteLevel"},
                          {"add_prefix_space", add_prefix_space},
                          {"trim_offsets", true},
                          {"use_regex", true}};
  definition.family = Family::kByteLevel;
  definition.splitters = definition.decoders = Steps(1, step);
}

void set_sentencepiece_steps(const std::string& character_map, Definition& definition) {
  const LargeJson marks = {{"type", "Metaspace"},
                           {"replacement", kWordMark},
                           {"prepend_scheme", "always"},
                           {"split", true}};
  definition.family = Family::kSentencePiece;
  definition.normalisers.clear();
  if (!character_map.empty()) {
    definition.normalisers.push_back(
        {{"type", "Precompiled"}, {"precompiled_charsmap", to_base64(character_map)}});
  }
  definition.splitters = {LargeJson{{"type", "WhitespaceSplit"}}, marks};
  definition.model.byte_fallback = false;
  definition.decoders = Steps(1, marks);
}

WordPiece::WordPiece(WordPieceDefinition definition)
    : Tokenizer(describe_bert(std::move(definition))) {}

WordTokenizer::WordTokenizer(WordTokenizerDefinition definition)
    : Tokenizer(describe_words(definition)), definition_(std::move(definition)) {}

WordTokenizer::WordTokenizer(WordTokenizerDefinition definition, Definition described)
    : Tokenizer(std::move(described)), definition_(std::move(definition)) {}

}  // namespace nlptrain::text
