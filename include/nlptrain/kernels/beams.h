#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "nlptrain/kernels/token_rules.h"

namespace nlptrain::kernels {

/// As `decode::SearchConfig` describes them.
struct SearchRules {
  Vocabulary vocabulary;
  std::int64_t beams = 1;
  std::int64_t min_length = 0;
  std::int64_t max_length = 0;
  std::int64_t no_repeat_ngram = 0;
  double length_penalty = 0;
  double length_offset = 0;
  std::int32_t first_token = -1;  ///< Negative for none.
  bool stops_early = false;
  bool looks_ahead = false;
  bool ends_at_limit = false;
  bool forces_end = false;

  /// How many tokens of a beam can matter: twice the beams, since half may be end markers.
  [[nodiscard]] constexpr std::int64_t wanted() const { return 2 * beams; }
};

/// The best tokens that may follow each of a document's beams, as [beams, count], best first.
struct Offers {
  const float* log_probabilities = nullptr;
  const std::int64_t* tokens = nullptr;
  std::int64_t count = 0;
};

/// The search for one document, in plain memory so that it can lie on a GPU.
class Beams {
 public:
  /// How the memory begins.
  struct Progress {
    std::int64_t length = 0;
    std::int64_t finished = 0;
    std::int64_t best_length = 0;
    bool is_done = false;
    bool saw_nan = false;
  };

  /// `start` fills the first `header_bytes`, and the result is within the first `result_bytes`.
  static constexpr std::int64_t header_bytes(const SearchRules& rules) {
    return std::int64_t{sizeof(Progress)} + rules.beams * std::int64_t{sizeof(Beam)};
  }
  static constexpr std::int64_t result_bytes(const SearchRules& rules) {
    return header_bytes(rules) + capacity(rules) * kTokenBytes;
  }
  static constexpr std::int64_t bytes(const SearchRules& rules) {
    return result_bytes(rules) + 2 * rules.beams * capacity(rules) * kTokenBytes;
  }

  NLPTRAIN_PORTABLE Beams(const SearchRules& rules, void* memory)
      : rules_(rules),
        progress_(*static_cast<Progress*>(memory)),
        beams_(reinterpret_cast<Beam*>(&progress_ + 1)),
        best_(reinterpret_cast<std::int32_t*>(beams_ + rules.beams)) {}

  NLPTRAIN_PORTABLE void start() const {
    progress_ = {};
    for (std::int32_t beam = 0; beam < rules_.beams; ++beam)
      beams_[beam] = {
          .score = beam == 0 ? 0 : kDead, .parent = beam, .token = rules_.vocabulary.start};
  }

  [[nodiscard]] NLPTRAIN_PORTABLE const Progress& progress() const { return progress_; }
  [[nodiscard]] NLPTRAIN_PORTABLE const std::int32_t* best() const { return best_; }
  [[nodiscard]] NLPTRAIN_PORTABLE std::int64_t parent(std::int64_t beam) const {
    return beams_[beam].parent;
  }
  [[nodiscard]] NLPTRAIN_PORTABLE std::int64_t last_token(std::int64_t beam) const {
    return beams_[beam].token;
  }

  [[nodiscard]] NLPTRAIN_PORTABLE Allowance allowance(std::int64_t beam) const {
    if (progress_.length >= rules_.max_length) return {.end = true};
    return {.end = progress_.length >= rules_.min_length,
            .word_starts = true,
            .other_pieces = progress_.length > 0 &&
                            rules_.vocabulary.kinds[last_token(beam)] != TokenKind::kBoundary};
  }

  /// Calls `ban` with the tokens that would repeat an n-gram. `shares` callers can divide the work.
  template <class Ban>
  NLPTRAIN_PORTABLE void ban_repeats(std::int64_t beam, const Ban& ban, int share = 0,
                                     int shares = 1) const {
    const std::int32_t* tokens = output(beam, progress_.length);
    for (std::int64_t place = share; place < progress_.length; place += shares) {
      if (would_repeat(tokens, progress_.length, place, rules_.no_repeat_ngram,
                       rules_.vocabulary.kinds))
        ban(tokens[place]);
    }
    // `transformers` takes the start marker for a part of the output.
    if (rules_.no_repeat_ngram == 1 && !rules_.ends_at_limit) ban(rules_.vocabulary.start);
  }

  /// Chooses the next beams. `extend` must follow.
  NLPTRAIN_PORTABLE void advance(const Offers& offers) const {
    const std::int64_t length = progress_.length + 1;
    const double penalty = penalty_at(length);
    const bool is_cut_off = !rules_.ends_at_limit && length == rules_.max_length;
    for (std::int64_t beam = 0; beam < rules_.beams; ++beam) {
      beams_[beam].taken = 0;
      progress_.saw_nan |= forced_token() < 0 && beams_[beam].score > kDead &&
                           std::isnan(offers.log_probabilities[beam * offers.count]);
    }
    std::int64_t live = 0;
    for (std::int64_t rank = 0; rank < rules_.wanted() && live < rules_.beams; ++rank) {
      const Candidate next = take_best(offers);
      if (!(next.score > kDead)) break;
      if (next.token != rules_.vocabulary.end && !is_cut_off) {
        choose(live++, next);
      } else if (rank < rules_.beams) {
        finish({next.score / penalty, next.beam, next.token});
      }
    }
    // The rules may leave no way to go on and none to end.
    if (live == 0 && progress_.finished == 0) finish({0, 0, rules_.vocabulary.end});
    progress_.is_done = live == 0 || progress_.saw_nan || has_enough(penalty);
    for (; live < rules_.beams; ++live) choose(live, {kDead, 0, rules_.vocabulary.start});
    for (std::int64_t beam = 0; beam < rules_.beams; ++beam)
      beams_[beam].score = beams_[beam].next_score;
    progress_.length = length;
  }

  /// Gives each beam its parent's output and its own token. `shares` callers can divide the work.
  NLPTRAIN_PORTABLE void extend(int share = 0, int shares = 1) const {
    const std::int64_t length = progress_.length;
    for (std::int64_t beam = 0; beam < rules_.beams; ++beam) {
      const std::int32_t* inherited = output(parent(beam), length - 1);
      std::int32_t* own = output(beam, length);
      for (std::int64_t place = share; place < length; place += shares)
        own[place] = place + 1 < length ? inherited[place] : beams_[beam].token;
    }
  }

 private:
  static constexpr double kDead = -std::numeric_limits<double>::infinity();
  static constexpr std::int64_t kTokenBytes = sizeof(std::int32_t);

  struct Beam {
    double score = 0;  // The log-probability.
    double next_score = 0;
    double finished_score = 0;  // The best so far with their length penalties, in falling order.
    std::int32_t parent = 0;
    std::int32_t token = 0;
    std::int64_t taken = 0;  // Of its offers in this step.
  };

  struct Candidate {
    double score;
    std::int32_t beam;
    std::int32_t token;
  };

  // Even, so that the next document's memory is aligned.
  static constexpr std::int64_t capacity(const SearchRules& rules) {
    return rules.max_length / 2 * 2 + 4;
  }

  // Outputs of odd and of even length take turns in two places.
  [[nodiscard]] NLPTRAIN_PORTABLE std::int32_t* output(std::int64_t beam,
                                                       std::int64_t length) const {
    return best_ + (1 + length % 2 * rules_.beams + beam) * capacity(rules_);
  }

  [[nodiscard]] NLPTRAIN_PORTABLE double penalty_at(std::int64_t length) const {
    const double offset = rules_.length_offset;
    return std::pow((offset + static_cast<double>(length)) / (offset + 1), rules_.length_penalty);
  }

  [[nodiscard]] NLPTRAIN_PORTABLE std::int32_t forced_token() const {
    if (rules_.forces_end && progress_.length + 1 == rules_.max_length)
      return rules_.vocabulary.end;
    return progress_.length == 0 ? rules_.first_token : -1;
  }

  // Of equals, the earlier beam's.
  [[nodiscard]] NLPTRAIN_PORTABLE Candidate take_best(const Offers& offers) const {
    const std::int32_t forced = forced_token();
    Candidate best{kDead, 0, 0};
    for (std::int32_t beam = 0; beam < rules_.beams; ++beam) {
      if (beams_[beam].taken >= (forced < 0 ? offers.count : 1)) continue;
      const std::int64_t at = beam * offers.count + beams_[beam].taken;
      const double score = beams_[beam].score + (forced < 0 ? offers.log_probabilities[at] : 0);
      if (score > best.score)
        best = {score, beam, forced < 0 ? static_cast<std::int32_t>(offers.tokens[at]) : forced};
    }
    ++beams_[best.beam].taken;
    return best;
  }

  NLPTRAIN_PORTABLE void choose(std::int64_t beam, const Candidate& chosen) const {
    beams_[beam].next_score = chosen.score;
    beams_[beam].parent = chosen.beam;
    beams_[beam].token = chosen.token;
  }

  // Only the best one's tokens are kept. Of equals, that is the earlier.
  NLPTRAIN_PORTABLE void finish(const Candidate& whole) const {
    std::int64_t place = progress_.finished;
    for (; place > 0 && beams_[place - 1].finished_score < whole.score; --place) {
      if (place < rules_.beams) beams_[place].finished_score = beams_[place - 1].finished_score;
    }
    if (place < rules_.beams) beams_[place].finished_score = whole.score;
    if (progress_.finished < rules_.beams) ++progress_.finished;
    if (place > 0) return;
    const std::int32_t* tokens = output(whole.beam, progress_.length);
    for (std::int64_t i = 0; i < progress_.length; ++i) best_[i] = tokens[i];
    best_[progress_.length] = whole.token;
    progress_.best_length = progress_.length + (whole.token == rules_.vocabulary.end ? 0 : 1);
  }

  [[nodiscard]] NLPTRAIN_PORTABLE bool has_enough(double penalty) const {
    if (progress_.finished < rules_.beams) return false;
    const double hope =
        beams_[0].next_score / (rules_.looks_ahead ? penalty_at(rules_.max_length) : penalty);
    return rules_.stops_early || hope <= beams_[rules_.beams - 1].finished_score;
  }

  const SearchRules& rules_;
  Progress& progress_;
  Beam* beams_;
  std::int32_t* best_;
};

}  // namespace nlptrain::kernels
