#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace nlptrain::tasks {

/// Where a task's model comes from. Sizes left unset are the pretrained model's, or the task's own.
struct ModelSource {
  std::string pretrained;  ///< A folder or a hub name.
  std::string tokenizer;   ///< For a model trained from scratch.
  std::optional<std::int64_t> layers;
  std::optional<std::int64_t> width;
  std::optional<std::int64_t> heads;
  std::optional<std::int64_t> feed_forward;
  std::optional<double> dropout;  ///< Overrides every rate.
  bool freeze_encoder = false;
};

}  // namespace nlptrain::tasks
