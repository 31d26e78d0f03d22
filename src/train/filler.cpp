#include "filler.h"

#include <ATen/ops/constant_pad_nd.h>

#include <algorithm>
#include <bit>

#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/ops.h"

namespace nlptrain::train {
namespace {

// With eight sizes to a doubling, filler adds 4% on average.
constexpr std::int64_t kSizesPerDoubling = 8;
// The longest sequence costs only launches that do nothing, or padding in padded attention.
constexpr std::int64_t kLengthsPerDoubling = 2;

std::int64_t spacing(std::int64_t size, std::int64_t per_doubling = kSizesPerDoubling) {
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size)));
  return std::max<std::int64_t>(power / per_doubling, 1);
}

std::int64_t next_size(std::int64_t size, std::int64_t step) {
  return divide_rounding_up(size, step) * step;
}

std::int64_t room_for(const data::Packed& batch) {
  return next_size(batch.longest(), spacing(batch.longest(), kLengthsPerDoubling));
}

// Each has at least one token, and together they can hold any gap up to the next size.
std::int64_t filler_sequences(const data::Packed& batch) {
  const std::int64_t step = spacing(batch.tokens());
  if (batch.tokens() == batch.sequences() * batch.longest() && batch.tokens() % step == 0) return 0;
  return divide_rounding_up(step, std::max<std::int64_t>(room_for(batch) - 1, 1));
}

// Flash attention takes no empty sequence, so one changes which kernels run.
bool takes_filler(const nn::Input& input) {
  const data::Packed& batch = *input.sequences;
  return !input.characters.defined() && batch.sequences() > 0 &&
         std::ranges::adjacent_find(batch.offsets) == batch.offsets.end();
}

}  // namespace

std::optional<Batch> with_filler(const Batch& batch) {
  if (batch.labelling == Labelling::kOwn || !std::ranges::all_of(batch.inputs, takes_filler))
    return std::nullopt;
  // Sequence s of one input attends to sequence s of another.
  std::int64_t sequences = 0;
  for (const nn::Input& input : batch.inputs)
    sequences = std::max(sequences, filler_sequences(*input.sequences));

  Batch filled = batch;
  for (nn::Input& input : filled.inputs) {
    const std::int64_t tokens = input.sequences->tokens();
    const std::int64_t added = next_size(tokens + sequences, spacing(tokens)) - tokens;
    const std::int64_t room = room_for(*input.sequences);
    input = sequences == 0
                ? input.with_filler(0, 0, room)
                : input.with_filler(sequences, added,
                                    std::max(room, divide_rounding_up(added, sequences)));
  }
  if (batch.labelling == Labelling::kOfSequences) return filled;

  const auto lengthened = [](const at::Tensor& list, std::int64_t size, std::int64_t value) {
    return at::constant_pad_nd(list, {0, size - list.size(0)}, value);
  };
  nn::Input& last = filled.inputs.back();
  // An input that wanted all its rows wants the filler's too.
  std::int64_t rows = last.ids.size(0);
  if (last.rows.defined()) {
    rows = next_size(last.rows.size(0), spacing(last.rows.size(0)));
    last.rows = lengthened(last.rows, rows, 0);
  }
  filled.targets.front() = lengthened(filled.targets.front(), rows, ops::VocabularyLoss::kNoLabel);
  return filled;
}

}  // namespace nlptrain::train
