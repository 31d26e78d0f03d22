#include "nlptrain/tasks/settings.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

namespace nlptrain::tasks {

optim::Schedule RateSettings::settle(optim::ScheduleShape shape, double usual_rate,
                                     std::int64_t usual_warmup) {
  rate = rate.value_or(usual_rate);
  if (!warmup_ratio) warmup_steps = warmup_steps.value_or(usual_warmup);
  return {shape, *rate, warmup_steps.value_or(0), warmup_ratio.value_or(0)};
}

config::Option valid_fraction_option(double& fraction) {
  return {"data.valid_fraction", config::number(fraction, config::kFraction),
          config::OnResume::kFixed,
          "the share of data.train to validate on, in place of data.valid"};
}

bool has_data_to_score(bool has_train, bool has_valid_or_test, double valid_fraction) {
  return has_valid_or_test || (has_train && valid_fraction > 0);
}

void require_splits(Purpose purpose, bool has_train, bool has_valid_or_test,
                    double valid_fraction) {
  if (purpose == Purpose::kTrain && !has_train)
    throw InputError("data.train: missing; name the training data");
  if (purpose == Purpose::kEvaluate &&
      !has_data_to_score(has_train, has_valid_or_test, valid_fraction))
    throw InputError("data.valid, data.test: both missing; name the data to score");
}

bool keeps_valid_files(double& fraction, Precedence& precedence) {
  if (fraction == 0) return true;
  const std::size_t valid = std::max(
      {precedence["data.valid"], precedence["data.valid.text"], precedence["data.valid.source"]});
  if (valid == precedence["data.valid_fraction"])
    throw InputError("data.valid_fraction: data.valid is given too; leave one of them out");
  if (valid > precedence["data.valid_fraction"]) fraction = 0;
  return fraction == 0;
}

void settle_one_rate(RunSettings& settings, double rate, std::int64_t warmup_steps) {
  // Adapters start at zero, and hardly move at a learning rate that suits all the weights.
  constexpr double kAdapterRate = 2e-4;
  if (settings.has_adapters) rate = std::max(rate, kAdapterRate);
  settings.run.train.groups = {{"lr", settings.rate.settle(settings.schedule, rate, warmup_steps)}};
}

void scale_rates(RunSettings& settings) {
  if (!settings.rate_batch_size) return;
  train::TrainConfig& train = settings.run.train;
  for (train::GroupSchedule& group : train.groups) {
    group.schedule.rate *=
        static_cast<double>(train.batch_size) / static_cast<double>(*settings.rate_batch_size);
  }
}

void settle_output_lengths(std::int64_t& min_length, std::int64_t max_length,
                           Precedence& precedence) {
  if (min_length <= max_length) return;
  if (precedence["generate.max_length"] <= precedence["generate.min_length"])
    throw InputError("generate.min_length: {} is above generate.max_length, {}", min_length,
                     max_length);
  log::warn("lowering generate.min_length to generate.max_length, {}", max_length);
  min_length = max_length;
}

void require_useful_rates(const RunSettings& settings) {
  constexpr double kLowestPeak = 2e-6;
  for (const auto& [name, schedule] : settings.run.train.groups) {
    const double peak = schedule.peak(std::max<std::int64_t>(schedule.warmup_steps, 1));
    if (schedule.shape != optim::ScheduleShape::kNoam || peak == 0 || peak >= kLowestPeak) continue;
    throw InputError(
        "train.{0}: with the noam schedule it is a factor, and not the learning rate, which would "
        "peak at only {1:.1e}. For a peak of {2:.3g}, set train.{0} to {3:.3g}, or train.schedule "
        "to linear",
        name, peak, schedule.rate, schedule.rate * schedule.rate / peak);
  }
}

}  // namespace nlptrain::tasks
