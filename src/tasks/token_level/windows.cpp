#include "windows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "nlptrain/data/unknown_tokens.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks::token_level {
namespace {

bool is_finite(const at::Tensor& logits) {
  return std::ranges::all_of(ops::floats_of(logits),
                             [](float logit) { return std::isfinite(logit); });
}

}  // namespace

std::vector<Window> windows_over(std::int64_t tokens, std::int64_t room, std::int64_t stride) {
  const std::int64_t shared = std::min(stride, 3 * room / 4);
  std::vector<Window> windows{{.end = std::min(tokens, room)}};
  while (windows.back().end < tokens) {
    const std::int64_t begin = windows.back().end - shared;
    const std::int64_t middle = windows.back().end_owned = begin + shared / 2;
    windows.push_back({begin, std::min(tokens, begin + room), middle});
  }
  windows.back().end_owned = tokens;
  return windows;
}

std::int64_t WindowPacker::add(const text::TokenIds* question, std::span<const text::TokenId> text,
                               std::int64_t number) {
  // An evaluation's batch of long texts then needs no more memory than one of short ones.
  constexpr std::int64_t kMostEvaluatedTokens = 16384;
  if (!key_ && packed_->tokens() >= kMostEvaluatedTokens) close_input();
  const text::Framing& framing = model_.tokenizer().framing();
  text::TokenIds ids = framing.before;
  const auto append = [&](std::span<const text::TokenId> more) {
    ids.insert(ids.end(), more.begin(), more.end());
  };
  if (question != nullptr) {
    append(*question);
    append(framing.between);
  }
  const std::int64_t first = std::ssize(ids);
  append(text);
  append(framing.after);
  // A tokenizer that does not frame its texts makes nothing of an empty one.
  if (ids.empty()) ids.push_back(0);
  segments_.resize(segments_.size() + first, 0);
  packed_->append(ids, train::key_of(key_, number));
  segments_.resize(packed_->tokens(), question != nullptr && framing.has_segments ? 1 : 0);
  rows_ += std::ssize(ids);
  return rows_ - std::ssize(ids) + first;
}

void WindowPacker::close_input() {
  inputs_.push_back(model_.collate(
      {std::exchange(packed_, std::make_shared<data::Packed>()), std::exchange(segments_, {})}));
}

std::vector<nn::Input> WindowPacker::finish() {
  close_input();
  return std::move(inputs_);
}

void WindowSplit::add_text(const std::vector<WindowSize>& windows) {
  sizes_.insert(sizes_.end(), windows.begin(), windows.end());
  first_windows_.push_back(std::ssize(sizes_));
}

std::span<const WindowSplit::WindowSize> WindowSplit::sizes_of(std::int64_t example) const {
  if (is_by_window_) return std::span(sizes_).subspan(example, 1);
  return std::span(sizes_).subspan(first_windows_[example],
                                   first_windows_[example + 1] - first_windows_[example]);
}

std::int64_t WindowSplit::tokens(std::int64_t example) const {
  std::int64_t total = 0;
  for (const WindowSize& window : sizes_of(example)) total += window.tokens;
  return total;
}

std::int64_t WindowSplit::labels(std::int64_t example) const {
  std::int64_t total = 0;
  for (const WindowSize& window : sizes_of(example)) total += window.labels;
  return total;
}

std::int64_t WindowSplit::flops(std::int64_t example) const {
  std::int64_t total = 0;
  for (const WindowSize& window : sizes_of(example)) total += model_.flops(window.tokens);
  return total;
}

Json WindowSplit::description() const {
  Json description = {{"examples", cache().size()},
                      {"fingerprint", prepared_.fingerprint},
                      {"windows", sizes_.size()}};
  for (const auto& [name, count] : cache().counts()) {
    if (!data::is_private_tally(name)) description[name] = count;
  }
  return description;
}

Json WindowSplit::lengths_in(std::size_t column) const {
  return data::profile_lengths(cache().size(),
                               std::bind_front(&data::TokenCache::token_count, &cache(), column));
}

train::Batch WindowSplit::collate(const data::Indices& examples, const train::EpochKey& key) const {
  std::vector<Part> parts;
  for (const std::int64_t example : examples) {
    if (is_by_window_) {
      const auto first = std::ranges::upper_bound(first_windows_, example) - 1;
      parts.push_back(
          {first - first_windows_.begin(), example - *first, example - *first + 1, example});
    } else {
      parts.push_back({example, 0, std::ssize(sizes_of(example)), first_windows_[example]});
    }
  }
  WindowPacker packer(model_, key);
  train::Batch batch = collate_parts(parts, packer);
  batch.inputs = packer.finish();
  return batch;
}

at::Tensor WindowSplit::loss(const train::Batch& batch, const train::LossWeights& weights) const {
  return loss_of(model_.logits(batch.inputs), batch).mul(weights.scale);
}

// A model that has diverged is for the trainer to judge.
train::Assessment WindowSplit::assess(const data::Indices& examples) const {
  if (labels_in(examples) == 0) return {.predictions = predict(examples)};
  const train::Batch batch = batch_of(examples);
  const at::Tensor logits = model_.logits(batch.inputs);
  const at::Tensor plain = ops::on_host(logits);
  if (!is_finite(plain)) return {std::nan(""), decode(examples, plain.new_zeros(plain.sizes()))};
  return {loss_of(logits, batch).item<double>(), decode(examples, plain)};
}

std::vector<Json> WindowSplit::predict(const data::Indices& examples) const {
  const at::Tensor logits = ops::on_host(model_.logits(batch_of(examples).inputs));
  if (!is_finite(logits)) throw Error("the model's output is not a number");
  return decode(examples, logits);
}

}  // namespace nlptrain::tasks::token_level
