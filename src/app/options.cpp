#include "nlptrain/app/options.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::app {
namespace {

[[noreturn]] void refuse(const Json& value, const std::string& expected) {
  throw InputError("expected {}, got {}", expected, utf8_prefix(to_line(value), 80));
}

// NaN for what is not a number, which no range holds.
double as_number(const Json& value) {
  if (value.is_number()) return value;
  const std::string digits = value.is_string() ? std::string(trim(value.get<std::string>())) : "";
  char* end = nullptr;
  const double parsed = std::strtod(digits.c_str(), &end);
  return !digits.empty() && *end == '\0' ? parsed : std::nan("");
}

std::int64_t as_whole(const Json& value, std::int64_t lowest, std::int64_t highest) {
  const double given = as_number(value);
  if (given > static_cast<double>(highest))
    refuse(value, fmt::format("a whole number of at most {}", highest));
  if (given != std::floor(given) || given < static_cast<double>(lowest))
    refuse(value, fmt::format("a whole number of at least {}", lowest));
  return static_cast<std::int64_t>(given);
}

double as_number_in(const Json& value, Interval interval) {
  const double given = as_number(value);
  if (given >= interval.lowest &&
      (given < interval.below || (interval.includes_bound && given == interval.below)))
    return given;
  refuse(value,
         fmt::format("a number of at least {}{}", interval.lowest,
                     std::isinf(interval.below)
                         ? ""
                         : fmt::format(" and {} {}", interval.includes_bound ? "at most" : "below",
                                       interval.below)));
}

int index_in(const Json& value, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, value.is_string() ? value.get<std::string>() : "");
  if (found == names.end()) refuse(value, "one of: " + join(names, ", "));
  return static_cast<int>(found - names.begin());
}

bool as_truth(const Json& value) {
  const std::string word =
      ascii_lowercase(value.is_string() ? value.get<std::string>() : to_line(value));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  refuse(value, "true or false");
}

Binding as_switch(Binding binding) {
  binding.is_switch = true;
  return binding;
}

Binding as_counter(Binding binding) {
  binding.is_whole = true;
  return binding;
}

std::string as_text(const Json& value) {
  if (!value.is_string()) refuse(value, "text");
  return value;
}

std::vector<Json> as_list(const Json& value) {
  Json items = value;
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    items = text.starts_with('[') ? Json::parse(text, nullptr, /*allow_exceptions=*/false)
                                  : Json(split(text, ","));
  }
  const auto is_item = [](const Json& item) {
    return item.is_string() ? !trim(item.get_ref<const std::string&>()).empty()
                            : item.is_number() || item.is_boolean();
  };
  if (!items.is_array() || items.empty() || !std::ranges::all_of(items, is_item))
    refuse(value, "a list of names");
  return items;
}

// Null restores the default, which is what the field holds when it is bound.
template <class Field, class Parse>
Binding bind_field(Field& field, const Parse& parse) {
  return {
      .set = [&field, parse, initial = field](
                 const Json& value) { field = value.is_null() ? initial : Field(parse(value)); },
      .get =
          [&field] {
            if constexpr (requires { field.has_value(); }) {
              return field ? Json(*field) : Json();
            } else if constexpr (requires { field.empty(); }) {
              return field.empty() ? Json() : Json(field);
            } else {
              return Json(field);
            }
          }};
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == to[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

Options concatenate(const std::vector<Options>& sections) {
  Options options;
  for (const Options& section : sections)
    options.insert(options.end(), section.begin(), section.end());
  return options;
}

Binding words(std::string& field) {
  return bind_field(field, &as_text);
}

Binding words(std::optional<std::string>& field) {
  return bind_field(field, &as_text);
}

Binding list(std::vector<Json>& field) {
  return bind_field(field, &as_list);
}

Binding list(std::vector<std::string>& field, std::size_t longest) {
  return bind_field(field, [=](const Json& value) {
    std::vector<std::string> names;
    for (const Json& item : as_list(value))
      names.push_back(item.is_string() ? item.get<std::string>() : to_line(item));
    if (names.size() > longest) refuse(value, fmt::format("a list of at most {} names", longest));
    return names;
  });
}

Binding keyed(Json& field) {
  return {.set =
              [&field](const Json& value) {
                if (!value.is_null() && !value.is_object()) refuse(value, "keys with values");
                field = value.empty() ? Json() : value;
              },
          .get = [&field] { return field; }};
}

Binding truth(bool& field) {
  return as_switch(bind_field(field, &as_truth));
}

Binding truth(std::optional<bool>& field) {
  return as_switch(bind_field(field, &as_truth));
}

Binding whole(std::int64_t& field, std::int64_t lowest, std::int64_t highest) {
  return as_counter(
      bind_field(field, [=](const Json& value) { return as_whole(value, lowest, highest); }));
}

Binding whole(std::optional<std::int64_t>& field, std::int64_t lowest) {
  return as_counter(bind_field(field, [=](const Json& value) {
    return value == "auto"
               ? std::nullopt
               : std::optional(as_whole(value, lowest, std::numeric_limits<std::int32_t>::max()));
  }));
}

Binding number(double& field, Interval interval) {
  return bind_field(field, [=](const Json& value) { return as_number_in(value, interval); });
}

Binding number(std::optional<double>& field, Interval interval) {
  return bind_field(field, [=](const Json& value) { return as_number_in(value, interval); });
}

Binding one_of(std::string& field, std::vector<std::string> names) {
  return bind_field(field, [names = std::move(names)](const Json& value) {
    return names[index_in(value, names)];
  });
}

Binding one_of(const std::function<void(int)>& set, const std::function<int()>& get,
               std::vector<std::string> names) {
  return {
      .set = [set, names, initial = get()](
                 const Json& value) { set(value.is_null() ? initial : index_in(value, names)); },
      .get = [get, names = std::move(names)] { return Json(names.at(get())); }};
}

std::string nearest(const std::string& word, const std::vector<std::string>& names) {
  std::string lowered = ascii_lowercase(utf8_prefix(word, 100));
  // Other trainers' names, which are too unlike ours for the spelling to help.
  for (const auto& [theirs, ours] : {std::pair("learning_rate", "lr"),
                                     {"num_train_epochs", "epochs"},
                                     {"max_grad_norm", "clip_norm"},
                                     {"num_beams", "beam_size"},
                                     {"validation", "valid"}}) {
    lowered = replace_all(lowered, theirs, ours);
  }
  return std::ranges::min(names, {}, [&](const std::string& name) {
    const std::size_t whole_distance = edit_distance(lowered, name);
    // A right name in the wrong section is nearer than a wrong name in the right one.
    return split(lowered, ".").back() == split(name, ".").back()
               ? std::pair(std::min<std::size_t>(whole_distance, 2), whole_distance)
               : std::pair(whole_distance, whole_distance);
  });
}

Json values_of(const Options& options, const std::function<bool(const Option&)>& wanted) {
  Json values = Json::object();
  for (const Option& option : options) {
    if (option.binding.get && wanted(option))
      values[Json::json_pointer("/" + replace_all(option.key, ".", "/"))] = option.binding.get();
  }
  return values;
}

}  // namespace nlptrain::app
