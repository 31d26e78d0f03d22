#include "fingerprint.h"

#include <fmt/ranges.h>

#include "families.h"
#include "nlptrain/core/hash.h"
#include "normalise/character_map.h"

namespace nlptrain::text {
namespace {

std::string framing_text(const Framing& framing) {
  return fmt::format("{} {} {} {}", framing.before, framing.between, framing.after,
                     framing.has_segments);
}

void hash_tokens(const Definition& definition, Hasher& hasher) {
  for (const std::string& token : definition.tokens) hasher.add(token);
}

void hash_merges(const Definition& definition, Hasher& hasher) {
  for (const auto& [left, right] : definition.model.merges) hasher.add(left).add(right);
}

// SentencePiece's own file has them in single precision.
void hash_scores(const Definition& definition, Hasher& hasher) {
  const std::vector<float> scores(definition.model.scores.begin(), definition.model.scores.end());
  hasher.add(std::as_bytes(std::span(scores)));
}

void hash_bert(const Definition& definition, Hasher& hasher) {
  const auto [clean, split_chinese, strip_accents, lowercase] =
      bert_normalisation_of(definition.normalisers.front());
  const ModelDefinition& model = definition.model;
  hasher.add(fmt::format("wordpiece {} {} {} {} {} {} {} {} {}", clean, split_chinese,
                         strip_accents, lowercase, model.unknown.value_or(-1),
                         definition.framing.before.front(), definition.framing.after.front(),
                         model.continuation_prefix, model.max_word_characters));
  hash_tokens(definition, hasher);
  for (const AddedToken& token : definition.added)
    hasher.add(fmt::format("{} {} {}", token.content, token.special, token.normalised));
}

void hash_byte_level(const Definition& definition, Hasher& hasher) {
  hasher.add(fmt::format("byte-level bpe {} {} {} {}", framing_text(definition.framing),
                         flag(definition.splitters.front(), "add_prefix_space", false),
                         definition.tokens.size(), definition.model.merges.size()));
  hash_tokens(definition, hasher);
  hash_merges(definition, hasher);
  for (const AddedToken& token : definition.added)
    hasher.add(
        fmt::format("{} {} {} {}", token.content, token.special, token.lstrip, token.rstrip));
}

void hash_sentencepiece(const Definition& definition, Hasher& hasher) {
  hasher.add(fmt::format("unigram {} {} {}", framing_text(definition.framing),
                         definition.tokens.size(), definition.model.unknown.value_or(-1)));
  hasher.add(definition.normalisers.empty() ? "" : compiled_map_of(definition.normalisers.front()));
  hash_tokens(definition, hasher);
  hash_scores(definition, hasher);
  for (const AddedToken& token : definition.added)
    hasher.add(fmt::format("{} {}", token.content, token.special));
}

void hash_words(const Definition& definition, const Vocabulary& vocabulary, Hasher& hasher) {
  hasher.add(definition.normalisers.empty() ? "words" : "lower-cased words");
  for (TokenId id = 0; const std::string& token : definition.tokens)
    hasher.add(token).add(vocabulary.is_special(id++) ? "special" : "");
  hash_merges(definition, hasher);
}

void hash_pipeline(const Definition& definition, Hasher& hasher) {
  const ModelDefinition& model = definition.model;
  hasher.add(fmt::format("pipeline {} {} {} {} {} {} {} {} {} {}", framing_text(definition.framing),
                         definition.tokens.size(), static_cast<int>(model.algorithm), model.size,
                         model.merges.size(), model.unknown.value_or(-1), model.max_word_characters,
                         model.fuses_unknown, model.byte_fallback, model.ignores_merges));
  hasher.add(model.continuation_prefix).add(model.word_end_suffix);
  hasher.add(LargeJson(definition.normalisers).dump()).add(LargeJson(definition.splitters).dump());
  hash_tokens(definition, hasher);
  hash_merges(definition, hasher);
  hash_scores(definition, hasher);
  for (const auto& [content, special, normalised, lstrip, rstrip, single_word] : definition.added)
    hasher.add(fmt::format("{} {} {} {} {} {}", content, special, normalised, lstrip, rstrip,
                           single_word));
}

void hash_marian(const Definition& definition, Hasher& hasher) {
  hasher.add(definition.is_for_targets ? "marian targets" : "marian sources");
  for (const SentencePieceModel* model : {&definition.marian->source, &definition.marian->target}) {
    hasher.add(fmt::format("{} {} {} {}", model->pieces.size(), model->adds_first_mark,
                           model->squeezes_spaces, model->byte_fallback));
    hasher.add(model->character_map);
    for (const auto& [text, score, kind] : model->pieces)
      hasher.add(text).add(fmt::format("{} {}", score, static_cast<int>(kind)));
  }
  hash_pipeline(definition, hasher);
}

}  // namespace

std::string fingerprint_of(const Definition& definition, const Vocabulary& vocabulary) {
  // No family's fingerprint covers single_word.
  const bool has_single_words = std::ranges::any_of(definition.added, &AddedToken::single_word);
  Hasher hasher;
  switch (has_single_words ? Family::kOther : definition.family) {
    case Family::kBert:
      hash_bert(definition, hasher);
      break;
    case Family::kByteLevel:
      hash_byte_level(definition, hasher);
      break;
    case Family::kSentencePiece:
      hash_sentencepiece(definition, hasher);
      break;
    case Family::kWords:
      hash_words(definition, vocabulary, hasher);
      break;
    case Family::kMarian:
      hash_marian(definition, hasher);
      break;
    case Family::kOther:
      hash_pipeline(definition, hasher);
      break;
  }
  return hasher.hex();
}

}  // namespace nlptrain::text
