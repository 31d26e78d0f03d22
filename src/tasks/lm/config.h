#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/decode/sampling_config.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks::lm {

enum class Objective : std::uint8_t { kAuto, kCausal, kMasked };
enum class TokenKind : std::uint8_t { kAuto, kWords, kChars, kBpe, kWordPiece, kSentencePiece };
inline constexpr std::array kTokenKindNames{"auto", "words",     "chars",
                                            "bpe",  "wordpiece", "sentencepiece"};

struct DataConfig {
  /// Files, folders or globs.
  std::vector<std::string> train;  ///< One for each corpus.
  std::string valid;
  std::string test;
  double valid_fraction = 0;             ///< Of the training data, to validate on instead.
  std::vector<double> weights;           ///< Of those corpora; none to take each once an epoch.
  std::vector<std::string> text_column;  ///< None or one.
  /// Whether a pretrained model's records are marked off from each other.
  std::optional<bool> end_records;

  TokenKind tokens = TokenKind::kAuto;
  std::optional<bool> lowercase;    ///< By default words are, and BPE's are not.
  std::int64_t min_count = 1;       ///< Rarer training words are unknown.
  std::int64_t max_vocabulary = 0;  ///< The most words to know; 0 for all.

  std::optional<std::int64_t>
      max_length;  ///< The window. By default a pretrained model's whole one.
  double mask_rate = 0.15;
  std::int64_t limit = 0;  ///< Windows or prompts taken from each split; 0 for all.
};

struct Config {
  ModelSource model;
  Objective objective = Objective::kAuto;
  DataConfig data;
  std::int64_t stride = 0;  ///< Between windows in evaluation; 0 for no overlap.
  decode::SamplingConfig sampling;
};

}  // namespace nlptrain::tasks::lm
