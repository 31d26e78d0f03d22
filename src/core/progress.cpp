#include "nlptrain/core/progress.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/log.h"

namespace nlptrain {

std::string describe_duration(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  const std::int64_t minutes = whole / 60;
  const std::int64_t hours = minutes / 60;
  if (hours >= 24) return fmt::format("{}d {}h", hours / 24, hours % 24);
  if (hours > 0) return fmt::format("{}h {}m", hours, minutes % 60);
  if (minutes > 0) return fmt::format("{}m {}s", minutes, whole % 60);
  return fmt::format("{}s", whole);
}

ProgressMeter::~ProgressMeter() {
  if (has_drawn_) log::show_bar("");
}

void ProgressMeter::start_from(double share) {
  first_share_ = share;
  watch_ = {};
}

std::string ProgressMeter::status(std::optional<double> share, const std::string& detail) const {
  if (!share || *share <= first_share_) return detail;
  const double left = watch_.seconds() * (1 - *share) / (*share - first_share_);
  return fmt::format("{:.0f}%, {} left{}", std::floor(100 * *share), describe_duration(left),
                     detail.empty() ? "" : "; " + detail);
}

void ProgressMeter::update_bar(std::optional<double> share, const std::string& detail) {
  constexpr double kSecondsBetweenBars = 0.2;
  constexpr int kCells = 12;
  if (watch_.seconds() < next_bar_) return;
  next_bar_ = watch_.seconds() + kSecondsBetweenBars;
  const auto full = static_cast<std::size_t>(std::clamp(share.value_or(0), 0.0, 1.0) * kCells);
  log::show_bar(fmt::format("[{:<{}}] {}: {}", std::string(full, '#'), kCells, activity_,
                            status(share, detail)));
  has_drawn_ = true;
}

void ProgressMeter::update(std::optional<double> share, const std::string& detail) {
  constexpr double kLongestSilence = 60;
  update_bar(share, detail);
  const double seconds = watch_.seconds();
  if (seconds < next_line_) return;
  const std::string text = status(share, detail);
  if (text.empty()) return;
  next_line_ = seconds + std::min(seconds, kLongestSilence);
  log::write(log::Level::kProgress, fmt::format("{}: {}", activity_, text));
}

}  // namespace nlptrain
