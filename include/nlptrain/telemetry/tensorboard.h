#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/file.h"

namespace nlptrain::telemetry {

/// Writes scalars to a new TensorBoard event file.
class TensorBoardWriter {
 public:
  /// Tells readers to forget what earlier files in `folder` hold from `first_step` on.
  TensorBoardWriter(const fs::path& folder, std::int64_t first_step);

  void add_scalar(const std::string& tag, std::int64_t step, double value);

 private:
  void write_event(std::int64_t step, const std::string& payload);

  OutputFile file_;
};

}  // namespace nlptrain::telemetry
