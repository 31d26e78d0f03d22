#pragma once

#include <map>

#include "config.h"
#include "head.h"

/// Labels that are lists: several classes a text, or several numbers.
namespace nlptrain::tasks::classification {

/// The row's classes as their positions, ascending, or its numbers. With `are_flags`, a list has a
/// 0 or a 1 for each class. A label that does not fit is an InputError.
std::vector<double> list_targets(const data::LabelledText& row, const Labels& labels,
                                 bool are_flags);

/// Looks at such labels, to tell what is to be predicted. Where they leave that open, it throws an
/// InputError that names the key which settles it.
class ListSurvey {
 public:
  /// `trained` is the head whose classes the data must have; null in training.
  ListSurvey(const DataConfig& config, const StoredHead* trained);

  void add(const data::LabelledText& row);

  /// {"is_multi", "are_flags", "names": the classes, or the numbers' names}
  [[nodiscard]] Json conclude() const;

 private:
  void add_item(const Json& item, const std::string& place);
  [[nodiscard]] bool is_multi() const;
  [[nodiscard]] std::vector<Json> classes_seen() const;

  const DataConfig& config_;
  const StoredHead* trained_;
  Labels known_;
  std::map<std::string, Json> seen_;  // By key.
  std::vector<std::string> declared_;
  data::ColumnNames columns_;
  std::string first_place_;
  std::optional<std::size_t> length_;       // Of the first list.
  std::map<char, std::string> separators_;  // With where each came first.
  std::string overflow_place_;
  bool are_equally_long_ = true;
  bool are_all_flags_ = true;
  bool are_all_numbers_ = true;
  bool has_fractions_ = false;
};

}  // namespace nlptrain::tasks::classification
