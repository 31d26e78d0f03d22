#include "nlptrain/telemetry/console.h"

#include <fmt/format.h>

#include "nlptrain/core/progress.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::telemetry {

std::string describe(const Progress& progress) {
  return fmt::format("step {}/{}  epoch {:.2f}  loss {:.4f}  lr {:.2e}  {:.0f} tokens/s  {} left",
                     progress.step, progress.last_step, progress.epoch, progress.loss,
                     progress.learning_rate, progress.tokens_per_second,
                     describe_duration(progress.seconds_left));
}

std::string describe_scores(const Json& scores) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : scores.items()) {
    if (value.is_array()) continue;  // Tables are too long for a line.
    if (value.is_object()) {
      parts.push_back(fmt::format("{} ({})", name, describe_scores(value)));
    } else if (value.is_number_float()) {
      parts.push_back(fmt::format("{} {:.4f}", name, value.get<double>()));
    } else {
      parts.push_back(fmt::format("{} {}", name, to_line(value)));
    }
  }
  return join(parts, ", ");
}

bool is_score(const std::string& name, const Json& value) {
  return value.is_number_float() && name != "loss_sum";
}

}  // namespace nlptrain::telemetry
