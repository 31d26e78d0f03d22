#include "nlptrain/models/crf.h"

#include <ATen/ops/cat.h>

#include <algorithm>

#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models {

Crf::Crf(nn::Parameters& parameters, std::int64_t tags) {
  const nn::Scope scope = nn::Scope(parameters, "crf.", {kGroup}).with_deviation(0);
  start_ = scope.zeros("start_transitions", tags);
  transitions_ = scope.matrix("transitions", tags, tags);
  end_ = scope.zeros("end_transitions", tags);
}

Crf::Chains Crf::Chains::of(const std::vector<std::vector<std::int64_t>>& sequences,
                            std::int64_t tags) {
  std::vector<std::int64_t> emitted;
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> steps;
  std::vector<std::int64_t> ends;
  std::vector<std::pair<std::int64_t, std::int64_t>> extents;  // The length and the first row.
  for (const std::vector<std::int64_t>& sequence : sequences) {
    if (sequence.empty()) continue;
    extents.emplace_back(sequence.size(), emitted.size());
    starts.push_back(sequence.front());
    ends.push_back(sequence.back());
    for (std::size_t word = 0; word < sequence.size(); ++word) {
      emitted.push_back(std::ssize(emitted) * tags + sequence[word]);
      if (word > 0) steps.push_back(sequence[word - 1] * tags + sequence[word]);
    }
  }
  // With the longest first, those that go on at any position are the first few, so none is padded.
  std::ranges::sort(extents, std::greater());
  Chains chains;
  std::vector<std::int64_t> by_position;
  for (std::int64_t position = 0; !extents.empty(); ++position) {
    chains.widths.push_back(std::ssize(extents));
    for (const auto& [length, first] : extents) by_position.push_back(first + position);
    while (!extents.empty() && extents.back().first == position + 1) extents.pop_back();
  }
  for (const auto* list : {&by_position, &emitted, &starts, &steps, &ends})
    chains.indices.push_back(ops::index_tensor(*list));
  return chains;
}

at::Tensor Crf::loss(const at::Tensor& emissions, const Chains& chains) const {
  if (chains.widths.empty()) return emissions.sum();
  const std::vector<at::Tensor> columns =
      emissions.index_select(0, chains.indices[0]).split_with_sizes(chains.widths);
  // The forward algorithm: the log of the summed weights of all paths to each tag.
  at::Tensor paths = columns.front().add(start_);
  std::vector<at::Tensor> finished;
  for (std::size_t position = 1; position < columns.size(); ++position) {
    const std::int64_t width = chains.widths[position];
    if (width < paths.size(0)) finished.push_back(paths.slice(0, width));
    paths =
        paths.slice(0, 0, width).unsqueeze(2).add(transitions_).logsumexp(1).add(columns[position]);
  }
  finished.push_back(paths);
  at::Tensor loss = at::cat(finished, 0).add(end_).logsumexp(1).sum();
  auto indices = chains.indices.begin();
  for (const at::Tensor& scores : {emissions, start_, transitions_, end_})
    loss = loss.sub(scores.flatten().index_select(0, *++indices).sum());
  return loss;
}

Crf::Decoder::Decoder(const Crf& crf, const Constraint& allows) : tags_(crf.start_.numel()) {
  constexpr double kForbidden = -1e9;
  const at::Tensor start = ops::on_host(crf.start_.variable_data());
  const at::Tensor transitions = ops::on_host(crf.transitions_.variable_data());
  const at::Tensor end = ops::on_host(crf.end_.variable_data());
  const auto weight = [&](std::int64_t before, std::int64_t tag) -> double {
    if (before == tags_) return tag == tags_ ? 0 : ops::floats_of(start)[tag];
    return tag == tags_ ? ops::floats_of(end)[before]
                        : ops::floats_of(transitions)[before * tags_ + tag];
  };
  for (std::int64_t before = 0; before <= tags_; ++before) {
    for (std::int64_t tag = 0; tag <= tags_; ++tag)
      steps_.push_back(weight(before, tag) + (allows(before, tag) ? 0 : kForbidden));
  }
}

std::vector<std::int64_t> Crf::Decoder::best_path(
    const std::vector<std::span<const float>>& emissions) const {
  if (emissions.empty()) return {};
  const auto step = [&](std::int64_t before, std::int64_t tag) {
    return steps_[before * (tags_ + 1) + tag];
  };
  std::vector<double> best(tags_);
  for (std::int64_t tag = 0; tag < tags_; ++tag)
    best[tag] = step(tags_, tag) + emissions.front()[tag];
  const auto best_before = [&](std::int64_t tag) {
    std::int64_t found = 0;
    for (std::int64_t before = 1; before < tags_; ++before) {
      if (best[before] + step(before, tag) > best[found] + step(found, tag)) found = before;
    }
    return found;
  };
  std::vector<std::int32_t> origins;  // [words after the first, tags]
  std::vector<double> next(tags_);
  for (const std::span<const float> scores : std::span(emissions).subspan(1)) {
    for (std::int64_t tag = 0; tag < tags_; ++tag) {
      const std::int64_t before = origins.emplace_back(best_before(tag));
      next[tag] = best[before] + step(before, tag) + scores[tag];
    }
    best.swap(next);
  }
  std::vector<std::int64_t> path(emissions.size(), best_before(tags_));
  for (std::int64_t word = std::ssize(path) - 2; word >= 0; --word)
    path[word] = origins[word * tags_ + path[word + 1]];
  return path;
}

}  // namespace nlptrain::models
