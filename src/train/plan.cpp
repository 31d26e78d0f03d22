#include "nlptrain/train/plan.h"

#include "nlptrain/data/slicing.h"

namespace nlptrain::train {

data::Sampler sampler_for(const Split& split, const RunConfig& config) {
  const TrainConfig& train = config.train;
  const RandomKey key = RandomKey(config.seed).with("order");
  data::Sampler sampler = train.batch_tokens
                              ? data::Sampler(split.size(),
                                              data::Budget{*train.batch_tokens,
                                                           std::bind_front(&Split::tokens, &split)},
                                              train.shuffle, key)
                              : data::Sampler(split.size(), train.batch_size, train.shuffle, key);
  sampler.mix(split.mixture());
  return sampler;
}

std::int64_t last_step_of(const TrainConfig& config, std::int64_t steps_per_epoch) {
  return config.max_steps.value_or(
      optim::share_of_steps(config.epochs.value_or(1), steps_per_epoch));
}

std::vector<data::Indices> micro_batches_of(const data::Indices& examples, const data::Cost& tokens,
                                            std::int64_t shares, std::int64_t micro_batch_tokens) {
  std::vector<data::Indices> all;
  std::int64_t share = 0;
  for (const data::Indices& own : data::deal_evenly(examples, tokens, shares)) {
    std::int64_t place = share++;
    for (data::Indices& micro_batch : data::slice_within(own, tokens, micro_batch_tokens)) {
      if (place >= std::ssize(all)) all.resize(all.size() + shares);
      all[place] = std::move(micro_batch);
      place += shares;
    }
  }
  return all;
}

}  // namespace nlptrain::train
