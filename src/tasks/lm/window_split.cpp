#include "window_split.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/data/slicing.h"

namespace nlptrain::tasks::lm {
namespace {

// Long enough that two texts seldom share one by chance.
constexpr std::int64_t kPassageTokens = 32;

}  // namespace

std::int64_t WindowSplit::size() const {
  return plan_.limit > 0 ? std::min(plan_.limit, windows_.count()) : windows_.count();
}

data::Window WindowSplit::window(std::int64_t example) const {
  const auto [begin, first_new, end] = windows_.at(example);
  return {begin + skipped_, first_new + skipped_, end + skipped_};
}

Json WindowSplit::description() const {
  Json description = {{"examples", size()}};
  description.update(stream_.description());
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
  const std::int64_t end = window(size() - 1).end;
  for (std::int64_t begin = window(0).first_new; begin < end; begin += kBlockTokens)
    consume(stream_.ids(begin, std::min(begin + kBlockTokens + overlap, end)));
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
    words += stream_.words(part.first_new, part.end);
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
