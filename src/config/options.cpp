#include "nlptrain/config/options.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::config {
namespace {

[[noreturn]] void refuse(const Json& value, const std::string& expected) {
  throw InputError("expected {}, got {}", expected, utf8_prefix(to_line(value), 80));
}

// NaN for what is not a number, which no range holds.
double as_number(const Json& value) {
  if (value.is_number()) return value;
  // "1,000" must not pass for 1.
  if (!value.is_string() || may_group_thousands(value.get<std::string>(), ',')) return std::nan("");
  return parse_number(value.get<std::string>()).value_or(std::nan(""));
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

Json schema_of_type(const char* type) {
  return {{"type", Json::array({type})}};
}

Json whole_schema(std::int64_t lowest, std::int64_t highest) {
  Json schema = schema_of_type("integer");
  schema.update({{"minimum", lowest}, {"maximum", highest}});
  return schema;
}

Json number_schema(Interval interval) {
  Json schema = schema_of_type("number");
  schema["minimum"] = interval.lowest;
  if (!std::isinf(interval.below))
    schema[interval.includes_bound ? "maximum" : "exclusiveMaximum"] = interval.below;
  return schema;
}

Json list_schema() {
  return {{"type", Json::array({"array", "string"})},
          {"minItems", 1},
          {"items", {{"type", Json::array({"string", "number", "boolean"})}}}};
}

Json choice_schema(const std::vector<std::string>& names) {
  Json schema = schema_of_type("string");
  schema["enum"] = names;
  return schema;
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
Binding bind_field(Field& field, const Json& schema, const Parse& parse) {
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
          },
      .schema = schema};
}

}  // namespace

Options concatenate(const std::vector<Options>& sections) {
  Options options;
  for (const Options& section : sections)
    options.insert(options.end(), section.begin(), section.end());
  return options;
}

bool Binding::takes(const char* type) const {
  return std::ranges::count(schema.at("type").get<std::vector<std::string>>(), type) > 0;
}

Binding words(std::string& field) {
  return bind_field(field, schema_of_type("string"), &as_text);
}

Binding column(std::string& field) {
  return bind_field(field, {{"type", Json::array({"string", "integer"})}}, [](const Json& value) {
    return value.is_number_integer() ? to_line(value) : as_text(value);
  });
}

Binding words(std::optional<std::string>& field) {
  return bind_field(field, schema_of_type("string"), &as_text);
}

Binding list(std::vector<Json>& field) {
  return bind_field(field, list_schema(), &as_list);
}

Binding list(std::vector<std::string>& field, std::size_t longest) {
  Json schema = list_schema();
  schema["maxItems"] = longest;
  return bind_field(field, schema, [=](const Json& value) {
    std::vector<std::string> names;
    for (const Json& item : as_list(value))
      names.push_back(item.is_string() ? item.get<std::string>() : to_line(item));
    if (names.size() > longest) refuse(value, fmt::format("a list of at most {} names", longest));
    return names;
  });
}

Binding list(std::vector<std::int64_t>& field) {
  Json schema = list_schema();
  schema["type"].push_back("integer");
  return bind_field(field, schema, [](const Json& value) {
    std::vector<std::int64_t> numbers;
    for (const Json& item : value.is_number() ? std::vector<Json>(1, value) : as_list(value)) {
      if (item.is_null()) refuse(value, "a list of whole numbers");
      whole(numbers.emplace_back(), 0).set(item);
    }
    return numbers;
  });
}

Binding list(std::vector<double>& field, Interval interval) {
  Json schema = list_schema();
  schema["type"].push_back("number");
  return bind_field(field, schema, [=](const Json& value) {
    std::vector<double> numbers;
    for (const Json& item : value.is_number() ? std::vector<Json>(1, value) : as_list(value))
      numbers.push_back(as_number_in(item, interval));
    return numbers;
  });
}

Binding one_or_more(std::vector<std::string>& field) {
  return {.set =
              [&field](const Json& value) {
                // A glob may start with a bracket too, but is then no JSON.
                const Json parsed =
                    value.is_string()
                        ? Json::parse(value.get<std::string>(), nullptr, /*allow_exceptions=*/false)
                        : value;
                field.clear();
                for (const Json& item : parsed.is_array() ? parsed : Json::array({value})) {
                  std::string text;
                  words(text).set(item);
                  if (!text.empty()) field.push_back(text);
                }
              },
          .get =
              [&field] {
                if (field.empty()) return Json();
                return field.size() == 1 ? Json(field.front()) : Json(field);
              },
          .schema = list_schema()};
}

Binding keyed(Json& field) {
  return {.set =
              [&field](const Json& value) {
                if (!value.is_null() && !value.is_object()) refuse(value, "keys with values");
                field = value.empty() ? Json() : value;
              },
          .get = [&field] { return field; },
          .schema = schema_of_type("object")};
}

Binding truth(bool& field) {
  return bind_field(field, schema_of_type("boolean"), &as_truth);
}

Binding truth(std::optional<bool>& field) {
  return bind_field(field, schema_of_type("boolean"), &as_truth);
}

Binding whole(std::int64_t& field, std::int64_t lowest, std::int64_t highest) {
  return bind_field(field, whole_schema(lowest, highest),
                    [=](const Json& value) { return as_whole(value, lowest, highest); });
}

Binding whole(std::optional<std::int64_t>& field, std::int64_t lowest) {
  constexpr std::int64_t kHighest = std::numeric_limits<std::int32_t>::max();
  return bind_field(field, whole_schema(lowest, kHighest),
                    [=](const Json& value) { return as_whole(value, lowest, kHighest); });
}

Binding or_auto(Binding binding) {
  binding.set = [set = binding.set](const Json& value) { set(value == "auto" ? Json() : value); };
  if (!binding.takes("string")) {
    binding.schema["type"].push_back("string");
    binding.schema["pattern"] = "^auto$";
  }
  return binding;
}

Binding number(double& field, Interval interval) {
  return bind_field(field, number_schema(interval),
                    [=](const Json& value) { return as_number_in(value, interval); });
}

Binding number(std::optional<double>& field, Interval interval) {
  return bind_field(field, number_schema(interval),
                    [=](const Json& value) { return as_number_in(value, interval); });
}

Binding one_of(std::string& field, const std::vector<std::string>& names) {
  return bind_field(field, choice_schema(names),
                    [names](const Json& value) { return names[index_in(value, names)]; });
}

Binding one_of(const std::function<void(int)>& set, const std::function<int()>& get,
               const std::vector<std::string>& names) {
  return {
      .set = [set, names, initial = get()](
                 const Json& value) { set(value.is_null() ? initial : index_in(value, names)); },
      .get = [get, names] { return Json(names.at(get())); },
      .schema = choice_schema(names)};
}

Json values_of(const Options& options, const std::function<bool(const Option&)>& wanted) {
  Json values = Json::object();
  for (const Option& option : options) {
    if (option.binding.get && wanted(option))
      values[Json::json_pointer("/" + replace_all(option.key, ".", "/"))] = option.binding.get();
  }
  return values;
}

}  // namespace nlptrain::config
