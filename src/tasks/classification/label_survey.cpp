#include "label_survey.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::classification {
namespace {

constexpr std::size_t kMostClasses = 10'000;

}  // namespace

void LabelSurvey::add(const Json& label, const std::string& place) {
  if (label.is_null() || label.is_structured()) return;
  ++labels_;
  if (const std::optional<double> number = label_number(label)) {
    ++numbers_;
    has_fractions_ = has_fractions_ || *number != std::floor(*number);
  }
  const std::string key = label_key(label);
  if (seen_.size() == kMostClasses && !seen_.contains(key)) {
    if (overflow_place_.empty()) overflow_place_ = place;
    return;
  }
  const std::string text = label_text(label);
  Seen& seen = seen_[key];
  if (seen.count++ == 0) {
    seen.spelling = label.is_string() ? Json(text) : label;
    seen.place = place;
  } else if (text != label_text(seen.spelling)) {
    seen.other_spelling = text;
  }
}

std::vector<Json> LabelSurvey::sorted_spellings() const {
  std::vector<Json> spellings;
  spellings.reserve(seen_.size());
  for (const auto& [key, seen] : seen_) spellings.push_back(seen.spelling);
  std::ranges::sort(spellings, {}, [&](const Json& label) {
    return std::pair(numbers_ == labels_ ? label_number(label) : std::nullopt, label_key(label));
  });
  return spellings;
}

std::vector<Json> LabelSurvey::classes_to_learn() const {
  constexpr std::string_view kAdvice =
      "check data.label, or set data.label_type to number to predict a number";
  if (!overflow_place_.empty())
    throw InputError("{}: more than {} classes; {}", overflow_place_, kMostClasses, kAdvice);
  std::vector<Json> classes = sorted_spellings();
  if (classes.empty()) throw InputError("data.train: it has no labelled examples");
  if (classes.size() == 1) {
    throw InputError(
        "data.train: every label is {}, and a classifier needs two classes; "
        "data.classes can list more",
        to_line(classes.front()));
  }

  constexpr std::int64_t kRowsThatMakeOneRare = 20;
  constexpr int kMostWarnings = 5;
  if (labels_ >= kRowsThatMakeOneRare && 2 * std::ssize(classes) > labels_)
    log::warn("{} rows have {} different labels; {}", labels_, classes.size(), kAdvice);
  int warnings = 0;
  for (const Json& label : classes) {
    const Seen& seen = seen_.at(label_key(label));
    const std::string shown(utf8_prefix(label_text(label), 60));
    if (seen.count == 1 && labels_ >= kRowsThatMakeOneRare && warnings++ < kMostWarnings) {
      log::warn(
          "{}: no other row has the label \"{}\"; it becomes a class unless data.classes lists "
          "them",
          seen.place, shown);
    }
    if (!seen.other_spelling.empty() && warnings++ < kMostWarnings) {
      log::warn(R"(the labels "{}" and "{}" are one class, unless data.classes lists both)", shown,
                utf8_prefix(seen.other_spelling, 60));
    }
  }
  return classes;
}

// Nothing if the data has a label that `labels` lacks.
std::optional<std::vector<Json>> LabelSurvey::respell(const Labels& labels) const {
  std::vector<Json> spellings;
  for (const Class& one : labels.classes()) spellings.push_back(one.spelling);
  for (const auto& [key, seen] : seen_) {
    const std::optional<std::size_t> position = labels.find(seen.spelling);
    if (position) {
      spellings[*position] = seen.spelling;
    } else if (key != "-1") {  // How exports mark a row with no label.
      return std::nullopt;
    }
  }
  return spellings;
}

std::vector<Json> LabelSurvey::classes_of(const StoredHead& head) const {
  if (auto by_name = respell(head.labels())) return *by_name;
  std::vector<Json> seen = sorted_spellings();
  std::vector<Json> positions;
  positions.reserve(head.names.size());
  for (std::size_t row = 0; row < head.names.size(); ++row)
    positions.push_back(seen.front().is_number() ? Json(row) : Json(std::to_string(row)));
  // A model that has numbers for names is never matched by position: its 1 is the data's 1.
  const bool has_words = !label_number(head.names.front());
  if (auto by_position = respell(Labels::spelt(positions)); by_position && has_words)
    return *by_position;
  if (head.is_unnamed() && seen.size() == head.names.size()) return seen;
  // Reading will name the row whose label is not among these.
  return {head.names.begin(), head.names.end()};
}

}  // namespace nlptrain::tasks::classification
