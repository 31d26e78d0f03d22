#pragma once

#include <string>
#include "nlptrain/core/file.h"
#include "nlptrain/train/evaluation.h"

namespace nlptrain::train {

/// Writes predictions as they come.
class PredictionWriter {
 public:
  enum class Form : std::uint8_t {
    kJsonLines,
    kCsv,
    kTsv,
    kNative,
    kNativeWithKept,  ///< The input's kept cells come first, with tabs between.
  };

  PredictionWriter(const Predictor& predictor, Form form, const fs::path& path);

  /// It may be `comm::Stopped`.
  void write(const Evaluation& evaluation);
  void close();

 private:
  [[nodiscard]] Json with_kept_cells(std::int64_t example, Json own) const;
  [[nodiscard]] std::string table_row(Json cells);
  [[nodiscard]] std::string line_of(std::int64_t example, const Json& prediction);

  const Predictor& predictor_;
  Form form_;
  OutputFile file_;
  std::vector<std::string> columns_;
};

/// Predicts for all of a split, a part at a time, so that memory does not grow with it. Only the
/// root has a `writer`. Collective.
void stream_predictions(const comm::Communicator& ranks, nn::Parameters& parameters,
                        const Split& split, std::int64_t batch_size, PredictionWriter* writer);

}  // namespace nlptrain::train
