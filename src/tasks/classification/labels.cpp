#include "labels.h"

#include <fmt/format.h>

#include <algorithm>

#include <array>
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"

namespace nlptrain::tasks::classification {

std::string label_text(const Json& label) {
  return label.is_string() ? std::string(trim(label.get_ref<const std::string&>()))
                           : to_line(label);
}

std::optional<double> label_number(const Json& label) {
  return parse_number(label_text(label));
}

std::string label_key(const Json& label) {
  std::string key = folded(label_text(label));
  if (!parse_number(key)) return key;
  if (key.starts_with('+')) key.erase(0, 1);
  std::ranges::replace(key, ',', '.');
  if (const std::size_t point = key.find('.');
      point != std::string::npos && point > 0 &&
      key.find_first_not_of('0', point + 1) == std::string::npos)
    key.resize(point);
  return key == "-0" ? "0" : key;
}

bool may_mark_no_label(const Json& label) {
  constexpr std::array kMarks{"-1", "-", "na", "n/a", "#n/a", "nan", "null"};
  return std::ranges::count(kMarks, label_key(label)) > 0;
}

Labels Labels::numbers(std::vector<std::string> names) {
  Labels labels;
  labels.number_names_ = std::move(names);
  return labels;
}

bool Labels::are_numerals() const {
  return std::ranges::all_of(classes_,
                             [](const Class& one) { return parse_number(one.name).has_value(); });
}

Labels::Labels(std::vector<Class> classes, bool is_multi)
    : classes_(std::move(classes)), is_multi_(is_multi) {
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    by_name_.emplace(classes_[i].name, i);
    by_key_.emplace(label_key(classes_[i].name), i);
    for (const std::string& alias : classes_[i].aliases) by_key_.emplace(label_key(alias), i);
  }
}

Labels Labels::spelt(const std::vector<Json>& spellings, bool is_multi) {
  std::vector<Class> classes;
  classes.reserve(spellings.size());
  for (const Json& spelling : spellings) classes.push_back({spelling, label_text(spelling)});
  return Labels(std::move(classes), is_multi);
}

bool Labels::are_positions() const {
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    if (label_key(classes_[i].name) != std::to_string(i)) return false;
  }
  return true;
}

std::optional<std::size_t> Labels::find(const Json& label) const {
  if (const auto found = by_name_.find(label_text(label)); found != by_name_.end())
    return found->second;
  const auto found = by_key_.find(label_key(label));
  return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> Labels::target_of(const Json& label) const {
  if (label.is_null()) return std::nullopt;
  if (is_number()) return label_number(label);
  const std::optional<std::size_t> position = find(label);
  return position ? std::optional(static_cast<double>(*position)) : std::nullopt;
}

Json Labels::spell(double target) const {
  return is_number() ? Json(target) : classes_.at(static_cast<std::size_t>(target)).spelling;
}

std::string Labels::expectation() const {
  if (!number_names_.empty()) return "the numbers " + abridge(number_names_);
  if (is_number()) return "a number";
  std::vector<std::string> names;
  names.reserve(classes_.size());
  for (const Class& one : classes_) names.push_back(label_text(one.spelling));
  return (is_multi_ ? "any of: " : "one of: ") + abridge(names);
}

Json label_config(const std::vector<std::string>& names) {
  Json by_id = Json::object();
  Json by_name = Json::object();
  for (std::size_t i = 0; i < names.size(); ++i) {
    by_id[std::to_string(i)] = names[i];
    by_name[names[i]] = i;
  }
  return {{"id2label", by_id}, {"label2id", by_name}};
}

std::string abridge(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 20;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(kShown, names.size()); ++i)
    shown.emplace_back(utf8_prefix(names[i], 60));
  return join(shown, ", ") +
         (names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

}  // namespace nlptrain::tasks::classification
