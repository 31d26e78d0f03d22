#include "label_lists.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::classification {
namespace {

constexpr std::string_view kListSeparators = "|;,";

std::string_view without_pair(std::string_view text, std::string_view openers,
                              std::string_view closers) {
  text = trim(text);
  const std::size_t kind = text.size() < 2 ? std::string_view::npos : openers.find(text.front());
  return kind != std::string_view::npos && text.back() == closers[kind]
             ? trim(text.substr(1, text.size() - 2))
             : text;
}

// Text is cut at its separators, also as Python prints a list, unless it is a known class whole.
std::vector<Json> items_of(const data::LabelledText& row, const Labels& known) {
  if (row.label.is_null()) return {};
  if (row.label.is_array()) return row.label;
  if (!row.label.is_string() || known.find(row.label)) return std::vector<Json>(1, row.label);
  const std::string_view text = without_pair(row.label.get_ref<const std::string&>(), "[", "]");
  const auto* separator = std::ranges::find_if(
      kListSeparators, [&](char one) { return text.find(one) != std::string_view::npos; });
  std::vector<Json> items;
  for (const std::string_view part :
       split(text, std::string(1, separator == kListSeparators.end() ? ',' : *separator))) {
    if (const std::string_view item = without_pair(part, "'\"", "'\""); !item.empty())
      items.emplace_back(item);
  }
  return items;
}

std::optional<bool> flag_of(const Json& item) {
  const std::string key = label_key(item);
  const std::optional<double> number = label_number(item);
  if (number == 1 || key == "true") return true;
  return number == 0 || key == "false" ? std::optional(false) : std::nullopt;
}

// A number that is no class's name is a position.
std::optional<std::size_t> position_of(const Json& item, const data::LabelledText& row,
                                       const Labels& labels) {
  const double number = label_number(item).value_or(-1);
  const auto is_below = [&](std::size_t count) {
    return number >= 0 && number < static_cast<double>(count) && number == std::floor(number);
  };
  if (is_below(row.class_names.size())) {
    if (const auto named = labels.find(row.class_names[static_cast<std::size_t>(number)]))
      return named;
  }
  if (const auto found = labels.find(item)) return found;
  return is_below(labels.outputs()) && !labels.are_numerals()
             ? std::optional(static_cast<std::size_t>(number))
             : std::nullopt;
}

}  // namespace

std::vector<double> list_targets(const data::LabelledText& row, const Labels& labels,
                                 bool are_flags) {
  const std::vector<Json> items = items_of(row, labels);
  if ((are_flags || labels.is_number()) && items.size() != labels.outputs())
    throw InputError("{}: expected {} values, got {}", row.place, labels.outputs(), items.size());
  const auto checked = [&](const auto& value, const Json& item, const std::string& expected) {
    if (!value)
      throw InputError("{}: label \"{}\" is not {}", row.place, utf8_prefix(label_text(item), 80),
                       expected);
    return static_cast<double>(*value);
  };

  std::vector<double> targets;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (labels.is_number()) {
      targets.push_back(checked(label_number(items[i]), items[i], "a number"));
    } else if (!are_flags) {
      const std::optional<std::size_t> position = position_of(items[i], row, labels);
      targets.push_back(checked(position, items[i], position ? "" : labels.expectation()));
    } else if (checked(flag_of(items[i]), items[i], "0 or 1") == 1) {
      targets.push_back(static_cast<double>(i));
    }
  }
  if (labels.is_number()) return targets;
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());
  return targets;
}

ListSurvey::ListSurvey(const DataConfig& config, const StoredHead* trained)
    : config_(config),
      trained_(trained),
      known_(config.classes.empty() && trained != nullptr ? trained->labels()
                                                          : Labels::spelt(config.classes)) {}

void ListSurvey::add(const data::LabelledText& row) {
  if (row.label.is_null() && !row.has_blank_label) return;
  const std::vector<Json> items = items_of(row, known_);
  if (!length_) {
    length_ = items.size();
    first_place_ = row.place;
    declared_.assign(row.class_names.begin(), row.class_names.end());
    if (row.label_columns.size() > 1) columns_ = row.label_columns;
  }
  are_equally_long_ = are_equally_long_ && items.size() == length_;
  for (const Json& item : items) add_item(item, row.place);
  if (!row.label.is_string() || !known_.is_number()) return;
  for (const char separator : kListSeparators) {
    if (row.label.get_ref<const std::string&>().find(separator) != std::string::npos)
      separators_.emplace(separator, row.place);
  }
}

void ListSurvey::add_item(const Json& item, const std::string& place) {
  constexpr std::size_t kMostLabels = 10'000;
  if (item.is_structured())
    throw InputError(
        "{}: a label must be text or a number, got {}; data.label names another column", place,
        utf8_prefix(to_line(item), 60));
  // Reading will name the row of a cell that is no flag or number.
  if (!columns_.empty() && !flag_of(item) && !label_number(item)) return;
  const std::optional<double> number = label_number(item);
  are_all_flags_ = are_all_flags_ && flag_of(item).has_value();
  are_all_numbers_ = are_all_numbers_ && number.has_value();
  has_fractions_ = has_fractions_ || (number && *number != std::floor(*number));
  if (seen_.size() < kMostLabels) {
    seen_.emplace(label_key(item), item.is_string() ? Json(label_text(item)) : item);
  } else if (overflow_place_.empty() && !seen_.contains(label_key(item))) {
    overflow_place_ = place;
  }
}

bool ListSurvey::is_multi() const {
  if (config_.label_type != LabelType::kAuto) return config_.label_type == LabelType::kMulti;
  if (trained_ != nullptr) return !trained_->is_regression;
  if (!config_.classes.empty() || !declared_.empty() || are_all_flags_ || !are_all_numbers_ ||
      !are_equally_long_ || length_ == 1)
    return true;
  if (has_fractions_ || !columns_.empty()) return false;
  throw InputError(
      "{}: the labels are lists of {} whole numbers, which may be classes or scores; set "
      "data.label_type to multi or number",
      first_place_, length_.value_or(0));
}

std::vector<Json> ListSurvey::classes_seen() const {
  if (!overflow_place_.empty())
    throw InputError("{}: more than {} classes; check data.label", overflow_place_, seen_.size());
  if (separators_.size() > 1) {
    const auto first = separators_.begin();
    throw InputError(
        "{}: a label has {:?}, and the one at {} has {:?}, so one of them may be part of a name; "
        "list the classes in data.classes",
        first->second, first->first, std::next(first)->second, std::next(first)->first);
  }
  std::vector<Json> classes;
  classes.reserve(seen_.size());
  for (const auto& [key, spelling] : seen_) classes.push_back(spelling);
  if (are_all_numbers_) std::ranges::stable_sort(classes, {}, label_number);
  return classes;
}

Json ListSurvey::conclude() const {
  const bool multi = is_multi();
  const bool are_flags =
      multi && (!columns_.empty() || (are_all_flags_ && are_equally_long_ && length_ > 1));
  std::vector<Json> names(columns_.begin(), columns_.end());
  if (names.empty()) names = config_.classes;
  if (names.empty() && trained_ != nullptr)
    names.assign(trained_->names.begin(), trained_->names.end());
  if (names.empty() && multi) names.assign(declared_.begin(), declared_.end());
  if (names.empty() && multi && !are_flags) names = classes_seen();
  for (std::size_t i = 0, count = names.empty() ? length_.value_or(0) : 0; i < count; ++i)
    names.push_back(multi ? Json(i) : Json(fmt::format("LABEL_{}", i)));
  if (names.empty()) throw InputError("data.train: it has no labelled examples");
  return {{"is_multi", multi}, {"are_flags", are_flags}, {"names", names}};
}

}  // namespace nlptrain::tasks::classification
