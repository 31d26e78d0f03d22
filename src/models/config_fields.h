#pragma once

#include <optional>
#include <string>

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"
#include "nlptrain/kernels/activation.h"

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

  /// A token's id.
  void token(const char* key, std::int64_t& id, std::int64_t vocabulary) const {
    size(key, id, 0);
    if (id >= vocabulary) refuse(key, "below vocab_size");
  }

  /// GELU unless it says otherwise.
  [[nodiscard]] kernels::Activation activation(const char* key) const {
    using enum kernels::Activation;
    const Json name = has(key) ? config_[key] : Json("gelu");
    if (name == "gelu") return kGelu;
    if (name == "gelu_new" || name == "gelu_pytorch_tanh") return kTanhGelu;
    if (name == "relu") return kRelu;
    if (name == "silu" || name == "swish") return kSilu;
    refuse(key, "one of: gelu, gelu_new, gelu_pytorch_tanh, relu, silu, swish");
  }

  [[nodiscard]] bool flag(const char* key, bool otherwise = false) const {
    if (has(key) && !config_[key].is_boolean()) refuse(key, "true or false");
    return has(key) ? config_[key] == true : otherwise;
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

/// A stored config as an export has it: whole, but for what describes its head and its file.
inline Json without_head(Json config) {
  for (const char* key :
       {"architectures", "id2label", "label2id", "_num_labels", "problem_type", "torch_dtype",
        "_name_or_path", "nlptrain_threshold", "nlptrain_tag_scheme", "nlptrain_crf"})
    config.erase(key);
  config["dtype"] = "float32";
  return config;
}

}  // namespace nlptrain::models
