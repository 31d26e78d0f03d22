#pragma once

#include <memory>

#include "../blueprint.h"
#include "window_split.h"

namespace nlptrain::tasks::lm {

/// A model with its objective. The splits that it makes must not outlive it.
class LanguageModel {
 public:
  LanguageModel() = default;
  LanguageModel(const LanguageModel&) = delete;
  LanguageModel& operator=(const LanguageModel&) = delete;
  virtual ~LanguageModel() = default;

  /// Declared, but neither allocated nor set.
  [[nodiscard]] virtual nn::Parameters& parameters() = 0;
  virtual void load_weights(const ModelFolder& files, const Context& context) = 0;

  [[nodiscard]] virtual std::int64_t longest_window() const = 0;
  [[nodiscard]] virtual std::int64_t activations_per_token() const = 0;
  /// The content of its `config.json`, and what it adds to its tokenizer's.
  [[nodiscard]] virtual Json model_config() const = 0;
  [[nodiscard]] virtual Json tokenizer_config() const = 0;

  [[nodiscard]] virtual std::unique_ptr<train::Split> score(TextStream stream,
                                                            const WindowPlan& plan) const = 0;
  /// Reads the input of `nlptrain predict`. Collective.
  [[nodiscard]] virtual std::unique_ptr<train::Split> prompt(const Context& context,
                                                             const Config& config,
                                                             std::int64_t window) const = 0;
};

// For a model from scratch, `config` must have its sizes and its window filled in.
std::unique_ptr<LanguageModel> make_causal_model(const ModelFolder& files, const Encoding& encoding,
                                                 Config& config);
std::unique_ptr<LanguageModel> make_masked_model(const ModelFolder& files, Config& config);

}  // namespace nlptrain::tasks::lm
