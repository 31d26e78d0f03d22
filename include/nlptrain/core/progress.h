#pragma once

#include <optional>
#include <string>

#include "nlptrain/core/system.h"

namespace nlptrain {

/// Such as "2h 5m".
std::string describe_duration(double seconds);

/// Shows how far long work has come, and the time left: on a terminal as one updating bar, and in
/// a log as a line now and then. Work that ends within seconds shows nothing.
class ProgressMeter {
 public:
  explicit ProgressMeter(std::string activity) : activity_(std::move(activity)) {}
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  /// Starts the clock with this share done already, as in resumed work.
  void start_from(double share);
  /// `share` is nothing where the whole is unknown. `detail` is short.
  void update(std::optional<double> share, const std::string& detail = "");
  /// The bar alone, for work that writes its own lines.
  void update_bar(std::optional<double> share, const std::string& detail);

 private:
  [[nodiscard]] std::string status(std::optional<double> share, const std::string& detail) const;

  std::string activity_;
  Stopwatch watch_;
  double first_share_ = 0;
  double next_bar_ = 0.5;
  double next_line_ = 2;
  bool has_drawn_ = false;
};

}  // namespace nlptrain
