#pragma once

#include <map>
#include "head.h"
#include "nlptrain/data/labelled_texts.h"

namespace nlptrain::tasks::classification {

/// Looks at the labels in some data, to tell what is to be predicted. Where they leave that open,
/// it throws an InputError that names the key which settles it.
class LabelSurvey {
 public:
  void add(const data::LabelledText& row);

  /// Refuses labels that seem to list others, as `2,7` does beside `2` and `7`.
  void refuse_lists(bool has_decimal_commas) const;

  /// Whether most labels are numbers, some are not whole, and none is written as only a code is.
  [[nodiscard]] bool suggests_numbers() const;

  /// Those that a Parquet file names, or else the distinct labels, in numeric order if all are
  /// numbers and else alphabetically. Marks for a missing label are left out.
  [[nodiscard]] std::vector<Json> classes_to_learn() const;

  /// The classes of a trained model, spelt as the data spells them.
  [[nodiscard]] std::vector<Json> classes_of(const StoredHead& head) const;

  [[nodiscard]] const std::vector<std::string>& declared_classes() const { return declared_; }

 private:
  struct Seen {
    Json spelling;
    std::string place;
    std::int64_t count = 0;
    std::map<std::string, std::int64_t> cases;  // A few of its spellings, with their counts.
  };

  [[nodiscard]] bool marks_no_label(const std::string& key) const;
  [[nodiscard]] std::vector<Json> sorted_spellings() const;
  void refuse_case_twins(const std::vector<Json>& classes) const;

  std::map<std::string, Seen> seen_;  // By key.
  std::vector<std::string> declared_;
  std::string overflow_place_;
  std::int64_t labels_ = 0;
  std::int64_t numbers_ = 0;
  bool has_fractions_ = false;
};

}  // namespace nlptrain::tasks::classification
