#include "label_survey.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"

namespace nlptrain::tasks::classification {
namespace {

constexpr std::size_t kMostClasses = 10'000;
constexpr std::string_view kNumberAdvice =
    "check data.label, or set data.label_type to number to predict a number";

std::string quoted_label(const Json& label) {
  return fmt::format("\"{}\"", utf8_prefix(label_text(label), 60));
}

bool has_leading_zero(std::string_view key) {
  return key.size() > 1 && key[0] == '0' && is_ascii_digit(key[1]);
}

// The classes, spelt as `spellings` has them. Nothing if that has a label which they lack.
std::optional<std::vector<Json>> respelt(const Labels& labels, const std::vector<Json>& spellings) {
  std::vector<Json> classes;
  for (const Class& one : labels.classes()) classes.push_back(one.spelling);
  for (const Json& spelling : spellings) {
    const std::optional<std::size_t> position = labels.find(spelling);
    if (!position) return std::nullopt;
    classes[*position] = spelling;
  }
  return classes;
}

// As `neg` and `pos` are of `NEGATIVE` and `POSITIVE`.
bool abbreviate(const std::vector<std::string>& names, const std::vector<std::string>& others) {
  return std::ranges::equal(names, others, [](const std::string& one, const std::string& other) {
    return folded(other).starts_with(folded(one)) || folded(one).starts_with(folded(other));
  });
}

}  // namespace

void LabelSurvey::add(const data::LabelledText& row) {
  constexpr std::size_t kMostCases = 8;
  if (declared_.empty()) declared_.assign(row.class_names.begin(), row.class_names.end());
  const Json label = row.named_label();
  if (label.is_null()) return;
  const std::string text = label_text(label);
  if (label.is_structured()) {
    throw InputError(
        "{}: the label {} is a list; set data.label_type to multi for several labels a text, or "
        "data.label to another column",
        row.place, utf8_prefix(text, 60));
  }
  ++labels_;
  const std::optional<double> number = label_number(label);
  if (number) ++numbers_;
  has_fractions_ = has_fractions_ || (number && *number != std::floor(*number));
  const std::string key = label_key(label);
  if (seen_.size() == kMostClasses && !seen_.contains(key)) {
    if (overflow_place_.empty()) overflow_place_ = row.place;
    return;
  }
  Seen& seen = seen_[key];
  if (seen.count++ == 0) {
    seen.spelling = label.is_string() ? Json(text) : label;
    seen.place = row.place;
  }
  if (number) return;
  if (const std::string form = normalised(text);
      seen.cases.size() < kMostCases || seen.cases.contains(form))
    ++seen.cases[form];
}

void LabelSurvey::refuse_lists(bool has_decimal_commas) const {
  const auto is_label = [&](std::string_view part) { return seen_.contains(label_key(part)); };
  std::int64_t joined = 0;
  std::int64_t listing = 0;
  const Seen* example = nullptr;
  for (const auto& [key, seen] : seen_) {
    const std::string text = label_text(seen.spelling);
    const std::size_t mark = text.find_first_of(",;|");
    if (mark == std::string::npos || (has_decimal_commas && parse_number(text))) continue;
    const std::vector<std::string_view> parts = split(text, text.substr(mark, 1));
    const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
    // Among decimal commas, some fall between two labels by chance.
    if (parse_number(text)) joined += seen.count;
    if (!is_bracketed && !std::ranges::all_of(parts, is_label)) continue;
    listing += parse_number(text) ? seen.count : labels_;
    example = example != nullptr ? example : &seen;
  }
  if (example == nullptr || 2 * listing < joined) return;
  const bool may_be_number = label_number(example->spelling).has_value();
  throw InputError(
      "{}: the label {} may be a list of labels, or {}; set data.label_type to multi for a list, "
      "and otherwise to {}",
      example->place, quoted_label(example->spelling), may_be_number ? "a number" : "one class",
      may_be_number ? "number or class" : "class");
}

// No number has a leading zero, and only in a code is 3.10 another than 3.1.
bool LabelSurvey::suggests_numbers() const {
  if (!has_fractions_ || 2 * numbers_ <= labels_ || !declared_.empty()) return false;
  const Seen* twin = nullptr;
  bool has_whole = false;
  for (const auto& [key, seen] : seen_) {
    if (!parse_number(key)) continue;
    if (has_leading_zero(key)) return false;
    has_whole = has_whole || key.find('.') == std::string::npos;
    const bool is_padded = key.find('.') != std::string::npos && key.ends_with('0');
    if (is_padded && seen_.contains(key.substr(0, key.find_last_not_of('0') + 1))) twin = &seen;
  }
  constexpr std::size_t kMostCodes = 100;
  if (twin == nullptr || (has_whole && seen_.size() > kMostCodes)) return true;
  if (!has_whole && twin->count > 1) return false;
  throw InputError(
      "{}: the label {} is also there without its last zero, so the labels may be codes or "
      "numbers; set data.label_type to class or number",
      twin->place, quoted_label(twin->spelling));
}

bool LabelSurvey::marks_no_label(const std::string& key) const {
  if (!may_mark_no_label(key)) return false;
  const auto others_are = [&](const auto& holds) {
    return std::ranges::all_of(seen_, [&](const auto& entry) {
      return may_mark_no_label(entry.first) || holds(entry.first);
    });
  };
  const auto is_number = [](const std::string& other) { return parse_number(other).has_value(); };
  if (key == "-") return !seen_.contains("+");
  // NA is also a continent.
  if (key != "-1") return others_are(is_number);
  if (!declared_.empty() || others_are(std::not_fn(is_number))) return true;
  // Beside 1 it is the other end of a scale, unless that runs on past 1 and not past -1.
  const bool counts_from_zero = seen_.contains("0") && others_are([](const std::string& other) {
                                  return std::ranges::all_of(other, is_ascii_digit);
                                });
  return counts_from_zero && (seen_.contains("2") || !seen_.contains("1"));
}

std::vector<Json> LabelSurvey::sorted_spellings() const {
  std::vector<Json> spellings;
  for (const auto& [key, seen] : seen_) {
    if (!marks_no_label(key)) spellings.push_back(seen.spelling);
  }
  if (std::ranges::all_of(spellings,
                          [](const Json& label) { return label_number(label).has_value(); }))
    std::ranges::stable_sort(spellings, {}, label_number);
  return spellings;
}

// If every class comes in two cases, that is a habit of those who typed them.
void LabelSurvey::refuse_case_twins(const std::vector<Json>& classes) const {
  constexpr std::int64_t kFewestOfCommon = 3;
  std::string complaint;
  std::size_t twinned = 0;
  for (const Json& label : classes) {
    const Seen& seen = seen_.at(label_key(label));
    std::vector<std::string> common;
    for (const auto& [form, count] : seen.cases) {
      if (count >= kFewestOfCommon && 10 * count >= seen.count)
        common.push_back(quoted_label(form));
    }
    if (seen.cases.size() > 1) ++twinned;
    if (common.size() > 1)
      complaint = fmt::format("{}: the labels {} and {}", seen.place, common[0], common[1]);
  }
  if (complaint.empty() || (twinned == classes.size() && twinned > 1)) return;
  throw InputError(
      "{} are both common, and may be one class or two; list the classes in data.classes, with one "
      "of them or both",
      complaint);
}

std::vector<Json> LabelSurvey::classes_to_learn() const {
  if (!overflow_place_.empty())
    throw InputError("{}: more than {} classes; {}", overflow_place_, kMostClasses, kNumberAdvice);
  std::vector<Json> classes = sorted_spellings();
  if (classes.empty()) throw InputError("data.train: it has no labelled examples");
  if (declared_.size() > 1) return {declared_.begin(), declared_.end()};
  refuse_case_twins(classes);
  if (classes.size() == 1) {
    throw InputError(
        "data.train: every label is {}, and a classifier needs two classes; "
        "data.classes can list more",
        to_line(classes.front()));
  }
  constexpr std::int64_t kRowsThatMakeOneRare = 20;
  constexpr int kMostWarnings = 5;
  if (labels_ >= kRowsThatMakeOneRare && 2 * std::ssize(classes) > labels_)
    log::warn("{} rows have {} different labels; {}", labels_, classes.size(), kNumberAdvice);
  int warnings = 0;
  for (const Json& label : classes) {
    const Seen& seen = seen_.at(label_key(label));
    if (seen.count == 1 && labels_ >= kRowsThatMakeOneRare && warnings++ < kMostWarnings) {
      log::warn(
          "{}: no other row has the label {}; it becomes a class unless data.classes lists them",
          seen.place, quoted_label(label));
    }
    if (seen.cases.size() > 1 && warnings++ < kMostWarnings) {
      log::warn("the labels {} and {} are one class, unless data.classes lists both",
                quoted_label(seen.cases.begin()->first), quoted_label(seen.cases.rbegin()->first));
    }
  }
  return classes;
}

std::vector<Json> LabelSurvey::classes_of(const StoredHead& head) const {
  std::vector<Json> seen = sorted_spellings();
  const Labels own = head.labels();
  if (auto by_name = respelt(own, seen)) return *by_name;
  std::vector<Json> positions;
  positions.reserve(head.names.size());
  for (std::size_t row = 0; row < head.names.size(); ++row)
    positions.push_back(seen.front().is_number() || !declared_.empty() ? Json(row)
                                                                       : Json(std::to_string(row)));
  const bool lacks_names = head.is_unnamed() || own.are_positions();
  if (declared_.size() == head.names.size()) {
    if (lacks_names) return {declared_.begin(), declared_.end()};
    if (abbreviate(declared_, head.names)) return positions;
    throw InputError(
        "model.pretrained: it predicts {}, and the data's numbers stand for {}; {}, by those "
        "numbers",
        head.describe(), abridge(declared_), kOrderAdvice);
  }
  // A model that has numbers for names is never matched by position: its 1 is the data's 1.
  if (auto by_position = respelt(Labels::spelt(positions), seen);
      by_position && !own.are_numerals())
    return *by_position;
  const Labels data = Labels::spelt(seen);
  if (head.is_unnamed() && data.are_numerals() && seen.size() == head.names.size()) return seen;
  // With more labels than outputs, reading will name the row whose label is too many.
  const bool may_pair = data.are_numerals() ? !own.are_numerals() : lacks_names;
  if (may_pair && (seen.size() <= head.names.size() || seen_.contains("-1"))) {
    throw InputError("model.pretrained: it predicts {}, and a label here is {}; {}",
                     head.describe(), data.expectation(), kOrderAdvice);
  }
  return {head.names.begin(), head.names.end()};
}

}  // namespace nlptrain::tasks::classification
