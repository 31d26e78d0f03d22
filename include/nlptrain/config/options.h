#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::config {

/// Whether a setting decides the course of a run, so that it may not change on resuming.
enum class OnResume : std::uint8_t { kFixed, kFree };

/// How a value gets into a field and out again. `set` throws an InputError that says what it wants.
/// Flags and YAML give everything as text, so numbers and truth values are read from text too.
struct Binding {
  std::function<void(const Json&)> set;
  std::function<Json()> get;  ///< Absent for a key that is only another way to set a field.
  /// The JSON Schema of its values, null aside.
  Json schema = {{"type", Json::array({"string"})}};

  /// As a flag it needs no value.
  [[nodiscard]] bool is_switch() const { return takes("boolean"); }
  [[nodiscard]] bool is_whole() const { return schema.at("type").front() == "integer"; }
  [[nodiscard]] bool takes(const char* type) const;
};

/// One config key, which is also a flag.
struct Option {
  std::string key;
  Binding binding;
  OnResume on_resume;
  std::string help;
};

using Options = std::vector<Option>;

Options concatenate(const std::vector<Options>& sections);

struct Interval {
  double lowest = 0;
  double below = std::numeric_limits<double>::infinity();
  bool includes_bound = false;  ///< `below` itself is allowed.
};

constexpr Interval kFraction{.lowest = 0, .below = 1};
constexpr std::int64_t kMaxTokens = 1'000'000;

Binding words(std::string& field);
/// A column's name, which may be given as a number.
Binding column(std::string& field);
/// For a key whose empty text is not its default.
Binding words(std::optional<std::string>& field);
/// Lists. Text stands for one too: in JSON if it starts with `[`, or else with commas between
/// items.
Binding list(std::vector<Json>& field);
Binding list(std::vector<std::string>& field, std::size_t longest);
/// Like a list, but one text is one item, whatever commas it has, and is given back as a text.
Binding one_or_more(std::vector<std::string>& field);
Binding list(std::vector<double>& field, Interval interval);
/// Of whole numbers from 0.
Binding list(std::vector<std::int64_t>& field);
/// Keys with values, kept as they are.
Binding keyed(Json& field);
Binding truth(bool& field);
Binding truth(std::optional<bool>& field);
Binding whole(std::int64_t& field, std::int64_t lowest,
              std::int64_t highest = std::numeric_limits<std::int32_t>::max());
Binding whole(std::optional<std::int64_t>& field, std::int64_t lowest);
/// Like `binding`, and "auto" means what null does.
Binding or_auto(Binding binding);
Binding number(double& field, Interval interval = {});
Binding number(std::optional<double>& field, Interval interval = {});
Binding one_of(std::string& field, const std::vector<std::string>& names);
/// For an enumeration, whose values are named in order.
Binding one_of(const std::function<void(int)>& set, const std::function<int()>& get,
               const std::vector<std::string>& names);

template <class Enumeration>
Binding named(Enumeration& field, const std::vector<std::string>& names) {
  return one_of([&field](int index) { field = static_cast<Enumeration>(index); },
                [&field] { return static_cast<int>(field); }, names);
}

/// The present values of the options that `wanted` accepts, as nested objects.
Json values_of(const Options& options, const std::function<bool(const Option&)>& wanted);

}  // namespace nlptrain::config
