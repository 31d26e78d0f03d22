#include "window_split.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/hash.h"
#include "nlptrain/data/slicing.h"

namespace nlptrain::tasks::lm {
namespace {

// Long enough that two texts seldom share one by chance.
constexpr std::int64_t kPassageTokens = 32;

}  // namespace

WindowSplit::WindowSplit(const models::LanguageModel& model, std::vector<TextStream> streams,
                         WindowPlan plan, const data::Windows& shape, std::int64_t skipped)
    : model_(model), plan_(std::move(plan)), skipped_(skipped) {
  std::int64_t first = 0;
  for (TextStream& stream : streams) {
    const data::Windows windows{stream.size() - skipped, shape.length, shape.stride};
    const std::int64_t count =
        plan_.limit > 0 ? std::min(plan_.limit, windows.count()) : windows.count();
    corpora_.push_back({std::move(stream), windows, first, first + count});
    first += count;
  }
}

std::int64_t WindowSplit::size() const {
  return corpora_.back().end;
}

const WindowSplit::Corpus& WindowSplit::corpus_of(std::int64_t example) const {
  return *std::ranges::upper_bound(corpora_, example, {}, &Corpus::end);
}

data::Window WindowSplit::window(std::int64_t example) const {
  const Corpus& corpus = corpus_of(example);
  const auto [begin, first_new, end] = corpus.windows.at(example - corpus.first);
  return {begin + skipped_, first_new + skipped_, end + skipped_};
}

std::vector<data::Source> WindowSplit::mixture() const {
  std::vector<data::Source> sources;
  for (std::size_t i = 0; i < plan_.weights.size() && corpora_.size() > 1; ++i)
    sources.push_back({corpora_[i].end - corpora_[i].first, plan_.weights[i]});
  return sources;
}

Json WindowSplit::description() const {
  Json description = {{"examples", size()}};
  description.update(corpora_.front().stream.description());
  for (const Corpus& corpus : std::span(corpora_).subspan(1)) {
    const Json own = corpus.stream.description();
    description["fingerprint"] =
        Hasher().add(to_line({description["fingerprint"], own["fingerprint"]})).hex();
    for (const char* tally : {"tokens", "unknown_tokens"})
      description[tally] = description[tally].get<std::int64_t>() + own[tally].get<std::int64_t>();
  }
  return description;
}

at::Tensor WindowSplit::loss(const train::Batch& batch, const train::LossWeights& weights) const {
  return model_.output().cross_entropy(
      model_(batch.inputs[0]),
      {.labels = batch.targets[0], .scale = weights.scale, .loss_scale = weights.loss_scale});
}

void WindowSplit::read_blocks(std::int64_t overlap,
                              const std::function<void(const text::TokenIds&)>& consume) const {
  constexpr std::int64_t kBlockTokens = 1 << 20;
  for (const Corpus& corpus : corpora_) {
    const std::int64_t end = window(corpus.end - 1).end;
    for (std::int64_t begin = window(corpus.first).first_new; begin < end; begin += kBlockTokens)
      consume(corpus.stream.ids(begin, std::min(begin + kBlockTokens + overlap, end)));
  }
}

train::Profile WindowSplit::profile() const {
  return {
      .lengths = {{"window", data::profile_lengths(size(), std::bind_front(&Split::tokens, this))}},
      .digested = fmt::format("sampled passages of {} tokens", kPassageTokens)};
}

// Windows would miss text that is shifted. These passages start wherever their first tokens say.
void WindowSplit::digest_inputs(const data::DigestConsumer& consume) const {
  constexpr std::size_t kDecidingTokens = 3;
  constexpr std::uint64_t kOneIn = 8;
  read_blocks(kPassageTokens - 1, [&](const text::TokenIds& ids) {
    for (std::span rest(ids); std::ssize(rest) >= kPassageTokens; rest = rest.subspan(1)) {
      if (data::digest_of(rest.first(kDecidingTokens)) % kOneIn == 0)
        consume(data::digest_of(rest.first(kPassageTokens)));
    }
  });
}

Json WindowSplit::samples(std::int64_t count, const std::vector<Json>& /*predictions*/) const {
  Json shown = Json::array();
  for (std::int64_t example = 0; example < count; ++example) {
    shown.push_back({{"index", example}});
    shown.back().update(sample(example));
  }
  return shown;
}

// The best that a model could do on this split if it saw no context.
Json WindowSplit::baseline() const {
  std::vector<double> counts;
  double total = 0;
  read_blocks(0, [&](const text::TokenIds& ids) {
    counts.resize(std::max<std::size_t>(counts.size(), std::ranges::max(ids) + 1));
    for (const text::TokenId id : ids) ++counts[id];
    total += static_cast<double>(ids.size());
  });
  double entropy = 0;
  for (const double count : counts)
    entropy += count > 0 ? count / total * std::log(total / count) : 0;
  const data::Indices examples = data::first_indices(size());
  const Json scores = score_loss(examples, entropy * static_cast<double>(labels_in(examples)));
  return {{"name", "unigram model"},
          {"loss", entropy},
          {"perplexity", scores["perplexity"]},
          {"word_perplexity", scores["word_perplexity"]}};
}

Json WindowSplit::score_loss(const data::Indices& examples, double loss) const {
  const std::int64_t predicted = labels_in(examples);
  std::int64_t covered = 0;
  std::int64_t words = 0;
  for (const std::int64_t example : examples) {
    const data::Window part = window(example);
    covered += part.end - part.first_new;
    words += stream(example).words(part.first_new, part.end);
  }
  // A masked model predicts a sample of the tokens, whose mean loss stands for them all.
  const double mean = loss / static_cast<double>(predicted);
  const double tokens_per_word =
      static_cast<double>(covered) / static_cast<double>(std::max<std::int64_t>(words, 1));
  return {{"perplexity", std::exp(mean)},
          {"word_perplexity", std::exp(mean * tokens_per_word)},
          {"loss_sum", loss},
          {"tokens", predicted},
          {"words", words},
          {"window", plan_.length},
          {"stride", plan_.stride}};
}

}  // namespace nlptrain::tasks::lm
