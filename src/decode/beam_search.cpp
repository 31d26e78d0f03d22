#include "nlptrain/decode/beam_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::decode {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

struct Hypothesis {
  text::TokenIds output;
  double score = kImpossible;  // The log-probability; once finished, with the length penalty.
};

struct Candidate {
  double score;
  std::int64_t beam;
  text::TokenId token;
};

// Keeps `list` sorted, best first and the earlier of equals before the later, and `size` long.
template <class Entry>
void keep_if_among_best(std::vector<Entry>& list, Entry entry, std::size_t size) {
  list.insert(std::ranges::upper_bound(list, entry.score, std::greater(), &Entry::score),
              std::move(entry));
  if (list.size() > size) list.pop_back();
}

// The search for one document.
class Beams {
 public:
  Beams(const SearchConfig& config, const TokenRules& rules)
      : config_(&config), rules_(&rules), live_(config.beam_size), parents_(config.beam_size) {
    live_.front().score = 0;
  }

  // `log_probabilities` is [beams, vocabulary], and is written over.
  void advance(std::span<float> log_probabilities) {
    const std::vector<Candidate> candidates = best_candidates(log_probabilities);
    const double penalty =
        std::pow(static_cast<double>(5 + ++length_) / 6, config_->length_penalty);
    std::vector<Hypothesis> next;
    for (std::size_t rank = 0; rank < candidates.size() && next.size() < live_.size(); ++rank) {
      const auto& [score, beam, token] = candidates[rank];
      if (token != rules_->end) {
        parents_[next.size()] = beam;
        next.push_back({live_[beam].output, score});
        next.back().output.push_back(token);
      } else if (rank < live_.size()) {
        keep_if_among_best(finished_, {live_[beam].output, score / penalty}, live_.size());
      }
    }
    done_ = next.empty() || (finished_.size() == live_.size() &&
                             next.front().score / penalty <= finished_.back().score);
    // Only the rules, or a model that gives NaN, leave no way to go on and none to end.
    if (next.empty() && finished_.empty()) finished_.push_back(live_.front());
    next.resize(live_.size());
    live_ = std::move(next);
  }

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] const text::TokenIds& best() const { return finished_.front().output; }
  [[nodiscard]] std::int64_t parent(std::int64_t beam) const { return parents_[beam]; }
  [[nodiscard]] text::TokenId last_token(std::int64_t beam) const {
    return live_[beam].output.empty() ? rules_->start : live_[beam].output.back();
  }

 private:
  // Twice the beam, since as many as half may be end markers.
  [[nodiscard]] std::vector<Candidate> best_candidates(std::span<float> log_probabilities) const {
    const std::size_t wanted = 2 * live_.size();
    const std::size_t vocabulary = log_probabilities.size() / live_.size();
    std::vector<Candidate> best;
    double to_beat = kImpossible;
    for (std::int64_t beam = 0; beam < std::ssize(live_); ++beam) {
      const auto& [output, score] = live_[beam];
      const std::span<float> row = log_probabilities.subspan(beam * vocabulary, vocabulary);
      for (const text::TokenId token : repeating_tokens(output, config_->no_repeat_ngram, *rules_))
        row[token] = static_cast<float>(kImpossible);
      for (text::TokenId token = 0; token < std::ssize(rules_->kinds); ++token) {
        if (!(score + row[token] > to_beat) || !may_follow(output, token)) continue;
        keep_if_among_best(best, {score + row[token], beam, token}, wanted);
        if (best.size() == wanted) to_beat = best.back().score;
      }
    }
    return best;
  }

  [[nodiscard]] bool may_follow(const text::TokenIds& output, text::TokenId token) const {
    if (length_ >= config_->max_length) return token == rules_->end;
    if (token == rules_->end) return length_ >= config_->min_length;
    const TokenKind kind = rules_->kinds[token];
    const bool in_a_word = !output.empty() && rules_->kinds[output.back()] != TokenKind::kBoundary;
    return kind == TokenKind::kWordStart || (kind != TokenKind::kNever && in_a_word);
  }

  const SearchConfig* config_;
  const TokenRules* rules_;
  std::vector<Hypothesis> live_;
  std::vector<std::int64_t> parents_;
  std::vector<Hypothesis> finished_;
  std::int64_t length_ = 0;
  bool done_ = false;
};

}  // namespace

std::vector<text::TokenIds> beam_search(const StepFunction& step, std::int64_t documents,
                                        const SearchConfig& config, const TokenRules& rules) {
  std::vector<Beams> searches(documents, Beams(config, rules));
  std::vector<Beams*> live;
  live.reserve(documents);
  for (Beams& search : searches) live.push_back(&search);

  while (true) {
    std::vector<std::int64_t> parents;
    std::vector<std::int64_t> tokens;
    for (std::int64_t d = 0; d < std::ssize(live); ++d) {
      for (std::int64_t beam = 0; beam < config.beam_size && !live[d]->done(); ++beam) {
        parents.push_back(d * config.beam_size + live[d]->parent(beam));
        tokens.push_back(live[d]->last_token(beam));
      }
    }
    std::erase_if(live, [](const Beams* search) { return search->done(); });
    if (live.empty()) break;

    const at::Tensor log_probabilities = step(parents, tokens).log_softmax(1, at::kFloat).cpu();
    const std::span<float> values = ops::floats_of(log_probabilities);
    const std::size_t per_document = values.size() / live.size();
    parallel_each(std::ssize(live), [&](std::int64_t d) {
      live[d]->advance(values.subspan(d * per_document, per_document));
    });
  }

  std::vector<text::TokenIds> outputs;
  outputs.reserve(documents);
  for (const Beams& search : searches) outputs.push_back(search.best());
  return outputs;
}

}  // namespace nlptrain::decode
