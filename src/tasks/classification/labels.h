#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <algorithm>
#include "nlptrain/core/json.h"

namespace nlptrain::tasks::classification {

/// A label as text, without surrounding spaces.
std::string label_text(const Json& label);
/// The finite number that a label is or spells, if any.
std::optional<double> label_number(const Json& label);
/// Equal for labels that differ only in case, surrounding spaces or Unicode's form, or as `1`,
/// `1.0` and `1,0` do. Other digits may be a code's, so `3.10` is not `3.1`, nor `007` `7`.
std::string label_key(const Json& label);

/// Whether the label is one that stands for none where it is no class: -1, - or NA.
bool may_mark_no_label(const Json& label);

struct Class {
  Json spelling;     ///< As the data has it, and so as predictions do.
  std::string name;  ///< In the model's `id2label`.
  std::vector<std::string> aliases;
};

/// What a model predicts: one or several of some classes, or numbers if there are none.
class Labels {
 public:
  Labels() = default;
  explicit Labels(std::vector<Class> classes, bool is_multi = false);
  static Labels spelt(const std::vector<Json>& spellings, bool is_multi = false);
  /// Several numbers a text.
  static Labels numbers(std::vector<std::string> names);

  [[nodiscard]] bool is_number() const { return classes_.empty(); }
  [[nodiscard]] bool is_multi() const { return is_multi_; }
  /// Whether a text's label is a list, of classes or of numbers.
  [[nodiscard]] bool are_lists() const { return is_multi_ || !number_names_.empty(); }
  [[nodiscard]] const std::vector<Class>& classes() const { return classes_; }
  [[nodiscard]] std::size_t outputs() const {
    return std::max({std::size_t{1}, classes_.size(), number_names_.size()});
  }
  /// None unless there are several.
  [[nodiscard]] const std::vector<std::string>& number_names() const { return number_names_; }
  /// Whether all the classes are named by numbers.
  [[nodiscard]] bool are_numerals() const;
  /// Whether the classes are named by their own positions, from 0.
  [[nodiscard]] bool are_positions() const;

  /// The class with just this name, or else with a name or an alias of the same key.
  [[nodiscard]] std::optional<std::size_t> find(const Json& label) const;
  /// The class's position, or the number; nothing if the label is not a valid one.
  [[nodiscard]] std::optional<double> target_of(const Json& label) const;
  [[nodiscard]] Json spell(double target) const;
  /// "a number" or "one of: a, b", for messages.
  [[nodiscard]] std::string expectation() const;

 private:
  std::vector<Class> classes_;
  bool is_multi_ = false;
  std::vector<std::string> number_names_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, std::size_t> by_key_;
};

/// The `id2label` and `label2id` of a `config.json`.
Json label_config(const std::vector<std::string>& names);

/// The first few names, for messages.
std::string abridge(const std::vector<std::string>& names);

}  // namespace nlptrain::tasks::classification
