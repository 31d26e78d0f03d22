#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "nlptrain/tasks/classification/head.h"

namespace nlptrain::tasks::classification {

/// Looks at the labels in some data, to tell what is to be predicted.
class LabelSurvey {
 public:
  void add(const Json& label, const std::string& place);

  /// Whether most labels are numbers, and some are not whole.
  [[nodiscard]] bool suggests_numbers() const { return has_fractions_ && 2 * numbers_ > labels_; }

  /// The distinct labels, in numeric order if all are numbers and else alphabetically. Fewer than
  /// two, or far too many, are an InputError. Logs those that look like mistakes.
  [[nodiscard]] std::vector<Json> classes_to_learn() const;

  /// The classes of a trained model, spelt as the data spells them.
  [[nodiscard]] std::vector<Json> classes_of(const StoredHead& head) const;

 private:
  struct Seen {
    Json spelling;
    std::string place;
    std::int64_t count = 0;
    std::string other_spelling;
  };

  [[nodiscard]] std::vector<Json> sorted_spellings() const;
  [[nodiscard]] std::optional<std::vector<Json>> respell(const Labels& labels) const;

  std::unordered_map<std::string, Seen> seen_;  // By key.
  std::string overflow_place_;
  std::int64_t labels_ = 0;
  std::int64_t numbers_ = 0;
  bool has_fractions_ = false;
};

}  // namespace nlptrain::tasks::classification
