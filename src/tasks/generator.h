#pragma once

#include <span>
#include <string>
#include <vector>

#include "nlptrain/decode/sampling_config.h"
#include "nlptrain/models/language_model.h"
#include "nlptrain/train/predictor.h"

namespace nlptrain::tasks {

/// A prompt, and then what a model has added to it.
struct Draft {
  std::int64_t example = 0;  ///< Keys its draws.
  text::TokenIds ids;
  std::vector<std::string> spellings;  ///< One per token, or none if the model reads none.
};

/// Continues prompts with a causal model and a KV cache.
class Generator {
 public:
  /// A text stops before one of `ends`, or of the config's. The model reads `window` tokens at
  /// most.
  Generator(const models::LanguageModel& model, const text::Tokenizer& tokenizer,
            const decode::SamplingConfig& sampling, const text::TokenIds& ends, std::int64_t window,
            std::int64_t seed);

  /// As `train::Predictor` has it.
  [[nodiscard]] bool refills() const;

  /// No prompt may be empty. When one of those under way ends, the next takes its place.
  void complete(std::span<Draft> drafts, const train::Pace& pace) const;

 private:
  struct Row {
    Draft* draft;
    std::int64_t prompt_length;
    std::int64_t place;       // In the last step.
    std::int64_t cached = 0;  // Tokens in the KV cache.
    bool is_finished = false;

    [[nodiscard]] std::int64_t added() const { return std::ssize(draft->ids) - prompt_length; }
  };

  void append_unread(Row& row, data::Packed& batch, std::vector<std::string>& spellings) const;
  [[nodiscard]] bool admits(const Row& row, std::int64_t token) const;
  [[nodiscard]] text::TokenIds most_likely(const std::vector<Row>& rows,
                                           const ops::Logits& logits) const;
  [[nodiscard]] text::TokenIds drawn(const std::vector<Row>& rows, const ops::Logits& logits) const;
  void extend(Row& row, text::TokenId id) const;

  const models::LanguageModel& model_;
  const text::Tokenizer& tokenizer_;
  decode::SamplingConfig sampling_;
  text::TokenIds ends_;
  std::int64_t window_;
  RandomKey key_;
};

}  // namespace nlptrain::tasks
