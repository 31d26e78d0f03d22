#include "nlptrain/nn/input.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::nn {

Input Input::of(data::PackedPtr sequences) {
  Input input{.ids = ops::index_tensor(sequences->ids),
              .positions = ops::index_tensor(sequences->positions)};
  input.sequences = std::move(sequences);
  return input;
}

void Input::pool(const std::vector<std::int64_t>& pooled_positions) {
  const auto tokens = std::make_shared<data::Packed>();
  std::vector<std::int64_t> chosen;
  for (std::int64_t sequence = 0; sequence < sequences->sequences(); ++sequence) {
    chosen.push_back(sequences->offsets[sequence] + pooled_positions[sequence]);
    tokens->offsets.push_back(sequence + 1);
    if (!sequences->keys.empty()) tokens->keys.push_back(sequences->keys[chosen.back()]);
  }
  rows = ops::index_tensor(chosen);
  pooled = tokens;
}

void Input::pool_by_mean() {
  pool(std::vector<std::int64_t>(sequences->sequences(), 0));
  rows.reset();
  std::vector<std::int64_t> numbers;
  for (std::int64_t sequence = 0; sequence < sequences->sequences(); ++sequence)
    numbers.resize(sequences->offsets[sequence + 1], sequence);
  owners = ops::index_tensor(numbers);
}

Input Input::to(at::Device device) const {
  Input moved = *this;
  for (at::Tensor* tensor : {&moved.ids, &moved.positions, &moved.segments, &moved.rows,
                             &moved.owners, &moved.decoder_ids, &moved.characters})
    *tensor = ops::upload(*tensor, device);
  ops::upload_layout(*sequences, device);
  if (pooled) ops::upload_layout(*pooled, device);
  return moved;
}

}  // namespace nlptrain::nn
