#pragma once

#include <optional>

#include "model_folder.h"

namespace nlptrain::tasks {

/// A cut-off that the user gives, or else that training picks on the validation split and the model
/// keeps.
class Threshold {
 public:
  Threshold(Purpose purpose, const std::optional<double>& given, const ModelFolder& files)
      : value_(given), may_be_picked_(!given && purpose == Purpose::kTrain) {
    const Json stored = files.stored.value(kKey, Json());
    if (value_ || may_be_picked_ || stored.is_null()) return;
    if (!stored.is_number()) throw InputError("{}: {} must be a number", files.config_file(), kKey);
    value_ = stored.get<double>();
  }

  [[nodiscard]] const std::optional<double>& value() const { return value_; }
  [[nodiscard]] bool may_be_picked() const { return may_be_picked_; }

  void default_to(double usual) { value_ = value_.value_or(usual); }
  void take_from(const Json& scores) {
    if (scores.contains("threshold")) value_ = scores["threshold"].get<double>();
  }

  /// What the model's `config.json` gets.
  [[nodiscard]] Json config() const { return value_ ? Json{{kKey, *value_}} : Json::object(); }

 private:
  static constexpr const char* kKey = "nlptrain_threshold";

  std::optional<double> value_;
  bool may_be_picked_;
};

}  // namespace nlptrain::tasks
