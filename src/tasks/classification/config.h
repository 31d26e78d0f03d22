#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/data/labelled_texts.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks::classification {

enum class LabelType : std::uint8_t { kAuto, kClass, kNumber, kMulti };

struct DataConfig {
  /// Files, folders or globs. In GLUE they take the place of those in `glue_folder`.
  data::SplitSource train;
  data::SplitSource valid;
  data::SplitSource test;

  std::string glue_folder;
  std::string glue_name;  ///< Empty for the user's own data, which the next six describe. In GLUE,
                          ///< `classes` only name a head's outputs.

  std::vector<std::string> text_columns;   ///< If empty, the usual names are tried.
  std::vector<std::string> label_columns;  ///< Likewise.
  LabelType label_type = LabelType::kAuto;
  std::vector<Json> classes;  ///< If empty, those of the training data or of the model.

  double valid_fraction = 0;  ///< Of the training rows, to validate on instead.
  data::DecimalMark decimal_mark = data::DecimalMark::kAuto;
  std::int64_t max_length = 128;  ///< Special tokens included.
  bool has_max_length = false;    ///< If not, a model that is only used reads as much as it can.
  std::int64_t limit = 0;         ///< Rows taken from each split; 0 for all.
  bool skip_bad_rows = false;
};

enum class DistillLoss : std::uint8_t {
  kCombined,  ///< alpha * CE + (1 - alpha) * T^2 * KL
  kKl,
};

struct DistillConfig {
  std::string teacher;  ///< A folder or a hub name; empty for none.
  double temperature = 2;
  double alpha = 0.5;  ///< The weight of the labels' loss.
  DistillLoss loss = DistillLoss::kCombined;
  bool score_teacher = true;
};

struct Config {
  ModelSource model;
  DataConfig data;
  DistillConfig distill;
  Json class_weights;  ///< Null, "balanced", a list in the classes' order, or an object by name.
  double label_smoothing = 0;
  std::optional<double> threshold;  ///< The probability from which one of several labels is given.
};

}  // namespace nlptrain::tasks::classification
