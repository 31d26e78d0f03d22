#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "nlptrain/decode/search_config.h"
#include "nlptrain/decode/token_rules.h"

namespace nlptrain::decode {

constexpr float kImpossible = -std::numeric_limits<float>::infinity();

/// Which tokens may come next, repeats aside.
struct Allowance {
  bool end = false;
  bool word_starts = false;
  bool other_pieces = false;  ///< Continuations of a word, and boundaries.

  [[nodiscard]] bool admits(text::TokenId token, const TokenRules& rules) const {
    if (token == rules.end) return end;
    const TokenKind kind = rules.kinds[token];
    return kind == TokenKind::kWordStart ? word_starts : kind != TokenKind::kNever && other_pieces;
  }
  auto operator<=>(const Allowance&) const = default;
};

/// Log-probabilities of the next token, for each beam in turn.
struct Offers {
  std::span<float> log_probabilities;  ///< They may be written over.
  /// Which tokens those are of, rising within a beam. If empty, they are of the whole vocabulary.
  std::span<const std::int64_t> tokens;
};

/// The search for one document.
class Beams {
 public:
  Beams(const SearchConfig& config, const TokenRules& rules);

  /// How many tokens of a beam can matter: twice the beams, since half may be end markers.
  [[nodiscard]] std::int64_t wanted() const { return 2 * std::ssize(live_); }
  [[nodiscard]] Allowance allowance(std::int64_t beam) const;
  [[nodiscard]] text::TokenIds repeats(std::int64_t beam) const;

  void advance(const Offers& offers);

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] const text::TokenIds& best() const { return finished_.front().output; }
  [[nodiscard]] std::int64_t parent(std::int64_t beam) const { return parents_[beam]; }
  [[nodiscard]] text::TokenId last_token(std::int64_t beam) const {
    return live_[beam].output.empty() ? rules_->start : live_[beam].output.back();
  }

 private:
  struct Hypothesis {
    text::TokenIds output;
    // The log-probability; once finished, with the length penalty.
    double score = -std::numeric_limits<double>::infinity();
  };

  struct Candidate {
    double score;
    std::int64_t beam;
    text::TokenId token;
  };

  [[nodiscard]] std::optional<text::TokenId> forced_token() const;
  [[nodiscard]] std::vector<Candidate> best_candidates(const Offers& offers) const;
  [[nodiscard]] double penalty_at(std::int64_t length) const;

  const SearchConfig* config_;
  const TokenRules* rules_;
  std::vector<Hypothesis> live_;
  std::vector<std::int64_t> parents_;
  std::vector<Hypothesis> finished_;
  std::int64_t length_ = 0;
  bool done_ = false;
};

}  // namespace nlptrain::decode
