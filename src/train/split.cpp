#include "nlptrain/train/split.h"
#include <algorithm>
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::train {

Batch Batch::to(at::Device device) const {
  Batch moved = *this;
  for (nn::Input& input : moved.inputs) input = input.to(device);
  for (at::Tensor& target : moved.targets) target = ops::upload(target, device);
  return moved;
}

std::int64_t Split::labels_in(const data::Indices& examples) const {
  return data::total_cost(examples, std::bind_front(&Split::labels, this));
}

bool Split::has_labels() const {
  for (std::int64_t example = 0; example < size(); ++example) {
    if (labels(example) > 0) return true;
  }
  return false;
}

Batch Split::collated(const data::Indices& examples, const EpochKey& key) const {
  Batch batch = collate(examples, key);
  batch.is_training = key.has_value();
  return batch;
}

Batch Split::batch_of(const data::Indices& examples, const EpochKey& key) const {
  return collated(examples, key).to(ops::current_device());
}

Assessment Split::assess(const data::Indices& examples) const {
  return {loss(batch_of(examples), {}).item<double>(), predictor()->predict(examples)};
}

const Survey& Split::survey() const {
  static const Survey kNone;
  const auto* own = dynamic_cast<const Survey*>(this);
  return own != nullptr ? *own : kNone;
}

std::string Predictor::native_line(std::int64_t example, const Json& prediction) const {
  std::string line = present(example, prediction).at("prediction");
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return line;
}

}  // namespace nlptrain::train
