#include "beams.h"

#include <algorithm>
#include <cmath>
#include "nlptrain/core/error.h"

namespace nlptrain::decode {
namespace {

// Keeps `list` sorted, best first and the earlier of equals before the later, and `size` long.
template <class Entry>
void keep_if_among_best(std::vector<Entry>& list, Entry entry, std::size_t size) {
  list.insert(std::ranges::upper_bound(list, entry.score, std::greater(), &Entry::score),
              std::move(entry));
  if (list.size() > size) list.pop_back();
}

}  // namespace

Beams::Beams(const SearchConfig& config, const TokenRules& rules)
    : config_(&config), rules_(&rules), live_(config.beam_size), parents_(config.beam_size) {
  live_.front().score = 0;
}

Allowance Beams::allowance(std::int64_t beam) const {
  if (length_ >= config_->max_length) return {.end = true};
  const text::TokenIds& output = live_[beam].output;
  return {.end = length_ >= config_->min_length,
          .word_starts = true,
          .other_pieces = !output.empty() && rules_->kinds[output.back()] != TokenKind::kBoundary};
}

text::TokenIds Beams::repeats(std::int64_t beam) const {
  text::TokenIds tokens = repeating_tokens(live_[beam].output, config_->no_repeat_ngram, *rules_);
  // `transformers` takes the start marker for a part of the output.
  if (config_->no_repeat_ngram == 1 && !config_->ends_at_limit) tokens.push_back(rules_->start);
  return tokens;
}

std::optional<text::TokenId> Beams::forced_token() const {
  if (config_->forces_end && length_ + 1 == config_->max_length) return rules_->end;
  if (length_ == 0 && config_->first_token)
    return static_cast<text::TokenId>(*config_->first_token);
  return std::nullopt;
}

std::vector<Beams::Candidate> Beams::best_candidates(const Offers& offers) const {
  const bool is_whole = offers.tokens.empty();
  const std::size_t per_beam = offers.log_probabilities.size() / live_.size();
  const std::size_t count = is_whole ? rules_->kinds.size() : per_beam;
  std::vector<Candidate> best;
  double to_beat = -std::numeric_limits<double>::infinity();
  for (std::int64_t beam = 0; beam < std::ssize(live_); ++beam) {
    const double score = live_[beam].score;
    const Allowance allowed = allowance(beam);
    const std::span<float> row = offers.log_probabilities.subspan(beam * per_beam, count);
    if (std::isfinite(score) && std::isnan(row.front()))
      throw Error("the model's output is not a number");
    if (is_whole) {
      for (const text::TokenId token : repeats(beam)) row[token] = kImpossible;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (!(score + row[i] > to_beat)) continue;
      const auto token = is_whole ? static_cast<text::TokenId>(i)
                                  : static_cast<text::TokenId>(offers.tokens[beam * per_beam + i]);
      if (!allowed.admits(token, *rules_)) continue;
      keep_if_among_best(best, {score + row[i], beam, token}, wanted());
      if (std::ssize(best) == wanted()) to_beat = best.back().score;
    }
  }
  return best;
}

double Beams::penalty_at(std::int64_t length) const {
  const auto offset = static_cast<double>(config_->length_offset);
  return std::pow((offset + static_cast<double>(length)) / (offset + 1), config_->length_penalty);
}

void Beams::advance(const Offers& offers) {
  const std::optional<text::TokenId> forced = forced_token();
  std::vector<Candidate> candidates = forced ? std::vector<Candidate>() : best_candidates(offers);
  for (std::int64_t beam = 0; forced && beam < std::ssize(live_); ++beam) {
    if (std::isfinite(live_[beam].score)) candidates.push_back({live_[beam].score, beam, *forced});
  }
  const double penalty = penalty_at(++length_);
  const bool is_cut_off = !config_->ends_at_limit && length_ == config_->max_length;
  std::vector<Hypothesis> next;
  for (std::size_t rank = 0; rank < candidates.size() && next.size() < live_.size(); ++rank) {
    const auto& [score, beam, token] = candidates[rank];
    if (token != rules_->end && !is_cut_off) {
      parents_[next.size()] = beam;
      next.push_back({live_[beam].output, score});
      next.back().output.push_back(token);
    } else if (rank < live_.size()) {
      Hypothesis whole{live_[beam].output, score / penalty};
      if (token != rules_->end) whole.output.push_back(token);
      keep_if_among_best(finished_, std::move(whole), live_.size());
    }
  }
  const bool looks_ahead = config_->early_stopping == EarlyStopping::kNever &&
                           config_->length_penalty > 0 && live_.size() > 1;
  done_ = next.empty() ||
          (finished_.size() == live_.size() &&
           (config_->early_stopping == EarlyStopping::kOn ||
            next.front().score / (looks_ahead ? penalty_at(config_->max_length) : penalty) <=
                finished_.back().score));
  // The rules may leave no way to go on and none to end.
  if (next.empty() && finished_.empty()) finished_.push_back(live_.front());
  next.resize(live_.size());
  live_ = std::move(next);
}

}  // namespace nlptrain::decode
