#include "filters.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "budget.h"
#include "nlptrain/core/error.h"
#include "operators.h"
#include "printing.h"
#include "string_methods.h"

namespace nlptrain::text::jinja {
namespace {

template <class Number>
bool read_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

// `path` is a key, an index, or several with dots between; or not given, for the item itself.
Value part_at(Value item, const Value& path) {
  if (!path.is_text()) return path.is_given() ? item_of(item, path) : item;
  for (const Value& key : call_method(path, "split", {{"."}}).items()) {
    std::int64_t index = 0;
    item = item_of(item, read_number(key.text(), index) ? index : key);
  }
  return item;
}

Value sort_key(const Value& value, const Value& is_case_sensitive) {
  return value.is_text() && !is_case_sensitive.is_true() ? call_method(value, "lower", {}) : value;
}

Values sorted(const Values& items, const Value& path, const Value& is_case_sensitive,
              const Value& is_reversed) {
  Entries keyed;
  for (const Value& item : items)
    keyed.emplace_back(sort_key(part_at(item, path), is_case_sensitive), item);
  if (is_reversed.is_true()) std::ranges::reverse(keyed);
  std::ranges::stable_sort(keyed, is_less, &Entries::value_type::first);
  if (is_reversed.is_true()) std::ranges::reverse(keyed);
  Values result;
  for (const auto& [key, item] : keyed) result.push_back(item);
  return result;
}

Value sort_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"reverse", "case_sensitive", "attribute"});
  return sorted(value.items(), a[2], a[1], a[0]);
}

Value items_filter(const Value& value, const Arguments& given) {
  if (value.is_defined() && !value.mapping()) value.refuse("a dict");
  return {value.is_defined() ? call_method(value, "items", given).items() : Values(),
          Form::kGenerator};
}

Value dictsort_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"case_sensitive", "by", "reverse"});
  return sorted(call_method(value, "items", {}).items(), are_equal(a[1], "value") ? "1" : "0", a[0],
                a[2]);
}

template <bool kGreatest>
Value extreme_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"case_sensitive", "attribute"});
  const Values items = sorted(value.items(), a[1], a[0], kGreatest);
  return items.empty() ? Value() : items.front();
}

Value unique_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"case_sensitive", "attribute"});
  Entries seen;
  Values kept;
  for (const Value& item : value.items()) {
    const Value key = sort_key(part_at(item, a[1]), a[0]);
    if (find_entry(seen, key)) continue;
    seen.emplace_back(key, item);
    kept.push_back(item);
  }
  return {kept, Form::kGenerator};
}

Value take_first(Arguments& arguments) {
  if (arguments.positional.empty()) throw InputError("a filter lacks an argument");
  Value first = arguments.positional.front();
  arguments.positional.erase(arguments.positional.begin());
  return first;
}

// These filters take none for an empty list.
Values items_if_true(const Value& value) {
  return value.is_true() ? value.items() : Values();
}

template <bool kKeeps, bool kByAttribute>
Value select_filter(const Value& value, const Arguments& given) {
  Arguments rest = given;
  const Value path = kByAttribute ? take_first(rest) : Value();
  const Value test = rest.positional.empty() ? Value() : take_first(rest);
  Values kept;
  for (const Value& item : items_if_true(value)) {
    const Value part = part_at(item, path);
    if ((test.is_defined() ? apply_test(test.text(), part, rest) : part.is_true()) == kKeeps)
      kept.push_back(item);
  }
  return {kept, Form::kGenerator};
}

Value map_filter(const Value& value, const Arguments& given) {
  Values items = items_if_true(value);
  if (given.positional.empty()) {
    const Values a = given.bind({"attribute", "default"});
    for (Value& item : items) {
      item = part_at(item, a[0]);
      if (!item.is_defined() && a[1].is_given()) item = a[1];
    }
  } else {
    Arguments rest = given;
    const Value filter = take_first(rest);
    if (filter.text() == "map") throw InputError("a map of maps is not supported");
    for (Value& item : items) item = apply_filter(filter.text(), item, rest);
  }
  return {items, Form::kGenerator};
}

Value join_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"d", "attribute"});
  Values parts = value.items();
  for (Value& part : parts) part = to_text(part_at(part, a[1]));
  return call_method(to_text(a[0]), "join", {{Value(parts)}});
}

Value sum_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"attribute", "start"});
  Value sum = a[1].is_defined() ? a[1] : std::int64_t{0};
  for (const Value& item : value.items()) sum = calculate("+", sum, part_at(item, a[0]));
  return sum;
}

Value default_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"default_value", "boolean"});
  if (a[1].is_true() ? value.is_true() : value.is_defined()) return value;
  return given.positional.empty() && !a[0].is_defined() ? "" : a[0];
}

Value indent_filter(const Value& value, const Arguments& given) {
  const Values a = given.bind({"width", "first", "blank"});
  const Value margin =
      a[0].is_text() ? a[0] : calculate("*", " ", a[0].is_defined() ? a[0] : std::int64_t{4});
  const Values lines = call_method(value.text() + "\n", "splitlines", {}).items();
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) text += '\n';
    if (i == 0 ? a[1].is_true() : lines[i].is_true() || a[2].is_true()) text += to_text(margin);
    text += lines[i].text();
  }
  return text;
}

// Unlike the method, it starts a word only after a space, a hyphen or an opening bracket.
Value title_filter(const Value& value) {
  std::string text;
  bool starts_word = true;
  for (const Value& character : Value(to_text(value)).items()) {
    text += call_method(character, starts_word ? "upper" : "lower", {}).text();
    starts_word = stripped(stripped(character.text(), Side::kLeft), Side::kLeft, "-({[<").empty();
  }
  return text;
}

template <bool kWhole>
Value number_filter(const Value& value, const Arguments& given) {
  Value otherwise = given.bind({"default"})[0];
  if (!value.is_defined()) value.refuse("a number");
  Budget::spend(value.is_text() ? value.text().size() : 0);
  std::string_view text = value.is_text() ? stripped(value.text(), Side::kBoth) : "";
  if (text.starts_with('+')) text.remove_prefix(1);
  std::int64_t whole = value.is_whole() ? value.whole() : 0;
  if (kWhole && (value.is_whole() || read_number(text, whole))) return whole;
  double number = value.is_number() ? value.number() : 0;
  if (!value.is_number() && !read_number(text, number)) {
    if (otherwise.is_defined()) return otherwise;
    number = 0;
  }
  if (!std::isfinite(number) || (kWhole && std::abs(number) >= 0x1p63))
    throw InputError("a number is out of range");
  return kWhole ? Value(static_cast<std::int64_t>(number)) : Value(number);
}

Value reverse_filter(const Value& value) {
  if (value.is_text()) return slice_of(value, {}, {}, std::int64_t{-1});
  Values items = value.items();
  std::ranges::reverse(items);
  return {items, Form::kGenerator};
}

template <std::int64_t kIndex>
Value end_filter(const Value& value) {
  return item_of(value.sequence() && value.sequence()->is_indexed() ? value : value.items(),
                 kIndex);
}

template <class... Parameters>
struct Filter {
  std::string_view name;
  Value (*apply)(const Value&, Parameters...);
};

constexpr auto kPlainFilters = std::to_array<Filter<>>(
    {{"length", [](const Value& v) { return Value(v.length()); }},
     {"count", [](const Value& v) { return Value(v.length()); }},
     {"string", [](const Value& v) { return Value(to_text(v)); }},
     {"safe", [](const Value& v) { return Value(to_text(v), /*is_markup=*/true); }},
     {"list", [](const Value& v) { return Value(v.items()); }},
     {"abs",
      [](const Value& v) { return calculate("*", v, std::int64_t{v.number() < 0 ? -1 : 1}); }},
     {"first", end_filter<0>},
     {"last", end_filter<-1>},
     {"reverse", reverse_filter},
     {"title", title_filter}});

constexpr auto kFilters = std::to_array<Filter<const Arguments&>>(
    {{"tojson",
      [](const Value& v, const Arguments& given) { return Value(to_json_text(v, given)); }},
     {"default", default_filter},
     {"d", default_filter},
     {"join", join_filter},
     {"items", items_filter},
     {"map", map_filter},
     {"select", select_filter<true, false>},
     {"reject", select_filter<false, false>},
     {"selectattr", select_filter<true, true>},
     {"rejectattr", select_filter<false, true>},
     {"sort", sort_filter},
     {"dictsort", dictsort_filter},
     {"unique", unique_filter},
     {"min", extreme_filter<false>},
     {"max", extreme_filter<true>},
     {"sum", sum_filter},
     {"indent", indent_filter},
     {"int", number_filter<true>},
     {"float", number_filter<false>}});

}  // namespace

Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments) {
  Budget::step(1 + arguments.positional.size());
  if (name == "trim") return call_method(to_text(value), "strip", arguments);
  if (name == "lower" || name == "upper" || name == "capitalize" || name == "replace")
    return call_method(to_text(value), name, arguments);
  for (const auto& filter : kFilters) {
    if (filter.name == name) return filter.apply(value, arguments);
  }
  for (const auto& filter : kPlainFilters) {
    if (filter.name != name) continue;
    arguments.require_none();
    return filter.apply(value);
  }
  throw InputError("the filter {} is not supported", utf8_prefix(name, 40));
}

}  // namespace nlptrain::text::jinja
