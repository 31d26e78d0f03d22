#pragma once

#include <string>
#include <vector>
#include "nlptrain/core/json.h"
#include "nlptrain/data/profile.h"

namespace nlptrain::train {

/// What `nlptrain check` shows of a split, beside its description.
struct Profile {
  Json lengths = Json::object();  ///< From what is measured, to its `data::profile_lengths`.
  Json labels = Json::object();   ///< From each class to its count.
  std::string note;
  std::string digested = "inputs";  ///< What `digest_inputs` goes through.
};

/// What `nlptrain check` and the report say of a split. Training does not ask.
class Survey {
 public:
  virtual ~Survey() = default;

  [[nodiscard]] virtual Profile profile() const { return {}; }

  /// Digests that are equal where two splits have the same text.
  virtual void digest_inputs(const data::DigestConsumer& /*consume*/) const {}

  [[nodiscard]] virtual bool has_samples() const { return false; }
  /// What the model makes of the first `count` examples: each one's `index`, `prompt`, `prediction`
  /// and `reference`. It may run the model, or take from the split's `predictions`.
  [[nodiscard]] virtual Json samples(std::int64_t /*count*/,
                                     const std::vector<Json>& /*predictions*/) const {
    return Json::array();
  }

  /// The `name` and the scores of a simple rule that a model ought to beat; null if there is none.
  [[nodiscard]] virtual Json baseline() const { return {}; }
};

}  // namespace nlptrain::train
