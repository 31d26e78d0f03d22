#pragma once

#include <optional>
#include <string>

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"

namespace nlptrain::models {

/// Checked reads from a Hugging Face `config.json`. An absent or null key leaves the default.
class ConfigFields {
 public:
  ConfigFields(const Json& config, std::string file) : config_(config), file_(std::move(file)) {}

  [[nodiscard]] bool has(const char* key) const {
    return config_.contains(key) && !config_[key].is_null();
  }

  void size(const char* key, std::int64_t& value, std::int64_t lowest = 1) const {
    constexpr std::int64_t kLargest = 100'000'000;
    const Json given = has(key) ? config_[key] : Json(value);
    if (!given.is_number_integer() || given < lowest || given > kLargest)
      refuse(key, lowest > 0 ? "a positive whole number" : "a whole number");
    value = given;
  }

  void fraction(const char* key, double& value) const {
    if (!has(key)) return;
    if (!config_[key].is_number() || config_[key] < 0 || config_[key] >= 1)
      refuse(key, "at least 0 and below 1");
    value = config_[key];
  }

  [[nodiscard]] double positive(const char* key, std::optional<double> otherwise = {}) const {
    if (!has(key) && otherwise) return *otherwise;
    if (!has(key) || !config_[key].is_number() || config_[key] <= 0)
      refuse(key, "a positive number");
    return config_[key];
  }

  [[nodiscard]] bool flag(const char* key) const {
    if (has(key) && !config_[key].is_boolean()) refuse(key, "true or false");
    return has(key) && config_[key] == true;
  }

  void only(const char* key, const Json& supported) const {
    if (has(key) && config_[key] != supported) refuse(key, to_line(supported));
  }

  [[noreturn]] void refuse(const char* key, const std::string& expected) const {
    throw InputError("{}: {} must be {}, got {}", file_, key, expected,
                     config_.contains(key) ? to_line(config_[key]) : "nothing");
  }

 private:
  const Json& config_;
  std::string file_;
};

}  // namespace nlptrain::models
