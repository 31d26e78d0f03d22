#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "json_values.h"
#include "sentencepiece.h"

namespace nlptrain::text {

/// A stage's steps as `tokenizer.json` has them, without the `Sequence` round them.
using Steps = std::vector<LargeJson>;

struct ModelDefinition {
  Algorithm algorithm = Algorithm::kWordLevel;
  std::size_t size = 0;  ///< It has the first so many tokens. The rest are only added tokens.
  std::optional<TokenId> unknown;
  MergeRules merges;
  std::vector<double> scores;  ///< Unigram's log-probabilities.
  std::string continuation_prefix;
  std::string word_end_suffix;
  std::size_t max_word_characters = 0;  ///< WordPiece makes a longer word one unknown token.
  bool fuses_unknown = false;
  bool byte_fallback = false;
  bool ignores_merges = false;  ///< For a word that is itself a token.
};

/// Takes white space off the ends of each token's offsets.
struct OffsetTrimming {
  bool spares_prefix_space = false;
};

/// Marian cuts each language with a model of its own, and looks the pieces up in one vocabulary.
struct MarianModels {
  SentencePieceModel source;
  SentencePieceModel target;
};

/// The pipelines that have a fingerprint of their own, which checkpoints store.
enum class Family : std::uint8_t { kOther, kBert, kByteLevel, kSentencePiece, kWords, kMarian };

/// Everything that decides a tokenizer's output, and what it saves.
struct Definition {
  Family family = Family::kOther;
  std::vector<std::string> tokens;  ///< By id, added tokens included.
  std::vector<AddedToken> added;
  Steps normalisers;
  Steps splitters;
  ModelDefinition model;
  Framing framing;
  std::optional<OffsetTrimming> trimming;
  Steps decoders;
  bool cleans_spaces = false;                  ///< Whether `tidy` does anything.
  std::shared_ptr<const MarianModels> marian;  ///< If not null, it stands for all the steps.
  bool is_for_targets = false;

  /// Special tokens by their key in `tokenizer_config.json`, such as `pad_token`.
  std::map<std::string, std::string> roles;
  std::map<std::string, std::string> files;  ///< Those with the vocabulary, by name, as given.
  Json config = Json::object();              ///< For `tokenizer_config.json`.
};

}  // namespace nlptrain::text
