#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::checkpoint {

/// All that a run must remember besides weights and moments. The step count is the data cursor too.
struct RunState {
  std::int64_t step = 0;     ///< Steps taken, skipped ones included.
  std::int64_t updates = 0;  ///< Steps that changed the weights.
  std::int64_t skipped_in_a_row = 0;
  std::optional<double> best_score;
  std::optional<double> best_loss;  ///< Of that validation. It breaks ties.
  std::int64_t validations_without_gain = 0;
  std::int64_t rate_cuts = 0;       ///< By the plateau schedule.
  std::optional<float> loss_scale;  ///< Once a step has been taken in fp16.
  std::int64_t updates_at_this_scale = 0;
  bool owes_validation = false;  ///< This step's was interrupted, and comes before the next step.

  [[nodiscard]] bool is_out_of_patience(std::int64_t patience) const {
    return patience > 0 && validations_without_gain >= patience;
  }
  [[nodiscard]] bool is_over(std::int64_t last_step, std::int64_t patience) const {
    return step >= last_step || is_out_of_patience(patience);
  }

  [[nodiscard]] Json to_json() const;
  static RunState from_json(const Json& json);
};

/// A run's identity is a flat object: the settings and fingerprints that decide its course. Throws
/// an InputError that names each entry in which `stored`, from `file`, differs from `current`.
/// Entries that only one has are passed over, so that releases can add settings.
void require_same_identity(const Json& stored, const Json& current, const std::string& file);

}  // namespace nlptrain::checkpoint
