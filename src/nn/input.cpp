#include "nlptrain/nn/input.h"

#include <ATen/ops/cat.h>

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
  if (sequences->has_fixed_shape()) tokens->room = 1;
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

Input Input::with_filler(std::int64_t count, std::int64_t tokens, std::int64_t room) const {
  const auto longer = std::make_shared<data::Packed>(
      data::Packed{.offsets = sequences->offsets, .keys = sequences->keys, .room = room});
  for (std::int64_t i = 1; i <= count; ++i)
    longer->offsets.push_back(sequences->tokens() + tokens * i / count);
  if (!longer->keys.empty()) longer->keys.resize(longer->tokens());

  Input filled = *this;
  filled.sequences = longer;
  for (at::Tensor* one : {&filled.ids, &filled.positions, &filled.segments, &filled.decoder_ids}) {
    if (one->defined()) *one = at::cat({*one, (*one)[0].expand({tokens})});
  }
  if (owners.defined()) {
    filled.pool_by_mean();
  } else if (pooled) {
    std::vector<std::int64_t> chosen(longer->sequences());
    for (std::int64_t s = 0; s < sequences->sequences(); ++s)
      chosen[s] = rows.const_data_ptr<std::int64_t>()[s] - sequences->offsets[s];
    filled.pool(chosen);
  }
  return filled;
}

void Input::overwrite(const Input& other) const {
  for (const auto member : kTensors) ops::upload_into(this->*member, other.*member);
  ops::upload_layout_into(*sequences, *other.sequences);
  if (pooled) ops::upload_layout_into(*pooled, *other.pooled);
}

Input Input::to(at::Device device) const {
  Input moved = *this;
  for (const auto member : kTensors) moved.*member = ops::upload(this->*member, device);
  ops::upload_layout(*sequences, device);
  if (pooled) ops::upload_layout(*pooled, device);
  return moved;
}

}  // namespace nlptrain::nn
