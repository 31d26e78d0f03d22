#include "nlptrain/train/plan.h"

namespace nlptrain::train {

data::Sampler sampler_for(const Split& split, const RunConfig& config) {
  const TrainConfig& train = config.train;
  const RandomKey key = RandomKey(config.seed).with("order");
  if (!train.batch_tokens) return {split.size(), train.batch_size, train.shuffle, key};
  return {split.size(), data::Budget{*train.batch_tokens, std::bind_front(&Split::tokens, &split)},
          train.shuffle, key};
}

std::int64_t last_step_of(const TrainConfig& config, std::int64_t steps_per_epoch) {
  return config.max_steps.value_or(config.epochs.value_or(1) * steps_per_epoch);
}

Footprint::Footprint(const nn::Parameters& parameters, optim::Method method)
    : weights(parameters.bytes()),
      gradients(static_cast<std::int64_t>(parameters.values().nbytes())),
      moments(method == optim::Method::kAdamW ? 2 * gradients : 0) {}

}  // namespace nlptrain::train
