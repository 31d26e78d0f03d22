#pragma once

#include <optional>

#include "nlptrain/decode/sampling_config.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/tasks/settings.h"

namespace nlptrain::tasks {

/// The `generate.` keys of a causal model.
class SamplingSettings {
 public:
  explicit SamplingSettings(decode::SamplingConfig& sampling) : sampling_(sampling) {}

  // As those of `TaskSettings`.
  [[nodiscard]] config::Options options();
  void settle(const Precedence& precedence);
  void adopt_model(const ModelAdvice& advice, bool must_be_implemented);
  [[nodiscard]] Json generation_config() const;

  [[nodiscard]] bool uses_model_defaults() const { return uses_model_defaults_; }

 private:
  decode::SamplingConfig& sampling_;
  Precedence precedence_;
  bool uses_model_defaults_ = true;
  std::optional<double> temperature_;
};

}  // namespace nlptrain::tasks
