#include "value.h"

#include <algorithm>
#include <array>
#include <limits>

#include "../../characters.h"
#include "budget.h"
#include "nlptrain/core/error.h"

namespace nlptrain::text::jinja {

Value::Value(std::string text, bool is_markup) {
  Budget::step();
  Budget::spend(text.size());
  content_ = Text{std::make_shared<const std::string>(std::move(text)), is_markup};
}

Value::Value(Values items, Form form) {
  Budget::step(items.size() + 1);
  for (const Value& item : items) hold(item);
  content_ = std::make_shared<const Sequence>(std::move(items), form);
}

Value::Value(Entries entries) {
  Budget::step(2 * entries.size() + 1);
  for (const auto& [key, value] : entries) {
    hold(key);
    hold(value);
  }
  content_ = std::make_shared<const Mapping>(std::move(entries));
}

Value::Value(const Loop& loop) : content_(std::make_shared<const Loop>(loop)) {
  hold(loop.items);
}

void Value::hold(const Value& part) {
  depth_ = std::max(depth_, part.depth_ + 1);
  require_depth(depth_, kMaxJsonDepth);
}

Value Value::of(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_number_unsigned() &&
      json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max())
    throw InputError("the number {} is too large", to_line(json));
  if (json.is_number()) return json.get<std::int64_t>();
  if (json.is_array()) {
    Values items;
    for (const Json& item : json) items.push_back(of(item));
    return items;
  }
  if (!json.is_object()) return nullptr;
  Entries entries;
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>())
    entries.emplace_back(key, of(value));
  return entries;
}

bool Value::is_true() const {
  if (is_number()) return number() != 0;
  if (is_text()) return !text().empty();
  if (sequence()) return sequence()->form == Form::kGenerator || !sequence()->items.empty();
  return mapping() ? !mapping()->entries.empty() : is_given();
}

const std::string& Value::text() const {
  if (!is_text()) refuse("a string");
  return *get<Text>()->characters;
}

std::int64_t Value::whole() const {
  if (!is_whole()) refuse("an integer");
  return get<bool>() ? static_cast<std::int64_t>(*get<bool>()) : *get<std::int64_t>();
}

double Value::number() const {
  if (!is_number()) refuse("a number");
  return is_whole() ? static_cast<double>(whole()) : *get<double>();
}

Values Value::items() const {
  if (const Sequence* own = sequence()) {
    if (own->form == Form::kGenerator && std::exchange(own->is_spent, true))
      throw InputError("reading a generator twice is not supported");
    Budget::step(own->items.size());
    return own->items;
  }
  Values all;
  if (is_text()) {
    for (std::size_t at = 0; at < text().size(); at = end_of_character(text(), at))
      all.emplace_back(text().substr(at, end_of_character(text(), at) - at));
  } else if (mapping()) {
    Budget::step(mapping()->entries.size());
    for (const auto& [key, value] : mapping()->entries) all.push_back(key);
  } else if (is_defined()) {
    refuse("something to iterate over");
  }
  return all;
}

std::int64_t Value::length() const {
  if (is_text()) {
    Budget::spend(text().size());
    return static_cast<std::int64_t>(character_count(text()));
  }
  if (sequence() && sequence()->form != Form::kGenerator) return std::ssize(sequence()->items);
  if (mapping()) return std::ssize(mapping()->entries);
  if (is_defined()) refuse("something with a length");
  return 0;
}

const char* Value::type_name() const {
  constexpr std::array kForms{"a list", "a tuple", "a range", "a dict's view", "a generator"};
  constexpr std::array kTypes{"undefined", "none",        "a boolean", "an integer",
                              "a float",   "a string",    "",          "a dict",
                              "a loop",    "a namespace", "a macro",   "a function"};
  return sequence() ? kForms.at(static_cast<std::size_t>(sequence()->form))
                    : kTypes.at(content_.index());
}

void Value::refuse(std::string_view wanted) const {
  if (const auto* undefined = get<Undefined>(); undefined && !undefined->name.empty())
    throw InputError("{} is undefined", undefined->name);
  throw InputError("expected {}, got {}", wanted, type_name());
}

const Value* find_entry(const Entries& entries, const Value& key) {
  for (const auto& [own, value] : entries) {
    if (are_equal(own, key)) return &value;
  }
  return nullptr;
}

void set_entry(Entries& entries, const Value& key, const Value& value) {
  const auto found =
      std::ranges::find_if(entries, [&](const auto& entry) { return are_equal(entry.first, key); });
  if (found == entries.end()) {
    entries.emplace_back(key, value);
  } else {
    found->second = value;
  }
}

bool are_equal(const Value& one, const Value& other) {
  Budget::spend(16);
  if (one.is_text() && other.is_text()) {
    Budget::spend(std::min(one.text().size(), other.text().size()) / 8);
    return one.text() == other.text();
  }
  if (one.is_whole() && other.is_whole()) return one.whole() == other.whole();
  if (one.is_number() && other.is_number()) return one.number() == other.number();
  if (one.sequence() && other.sequence()) {
    if (!one.sequence()->is_indexed()) one.refuse("a list to compare");
    return one.sequence()->form == other.sequence()->form &&
           std::ranges::equal(one.sequence()->items, other.sequence()->items, are_equal);
  }
  if (one.mapping() && other.mapping()) {
    return one.length() == other.length() &&
           std::ranges::all_of(one.mapping()->entries, [&](const auto& entry) {
             const Value* found = find_entry(other.mapping()->entries, entry.first);
             return found != nullptr && are_equal(entry.second, *found);
           });
  }
  if (std::string_view(one.type_name()) != other.type_name()) return false;
  if (one.is_given()) one.refuse("data to compare");
  return true;
}

bool is_less(const Value& one, const Value& other) {
  Budget::spend(16);
  if (one.is_text()) {
    Budget::spend(std::min(one.text().size(), other.text().size()) / 8);
    return one.text() < other.text();
  }
  if (one.sequence() && other.sequence() && one.sequence()->form == other.sequence()->form) {
    const Values& left = one.sequence()->items;
    const Values& right = other.sequence()->items;
    const auto [ours, theirs] = std::ranges::mismatch(left, right, are_equal);
    return theirs != right.end() && (ours == left.end() || is_less(*ours, *theirs));
  }
  if (one.is_whole() && other.is_whole()) return one.whole() < other.whole();
  return one.number() < other.number();
}

Values Arguments::bind(const std::vector<std::string_view>& names) const {
  if (positional.size() > names.size())
    throw InputError("expected at most {} argument(s), got {}", names.size(), positional.size());
  Budget::step(names.size() * (1 + named.size()));
  Values bound = positional;
  bound.resize(names.size());
  for (const auto& [name, value] : named) {
    const auto place = std::ranges::find(names, name) - names.begin();
    if (place == std::ssize(names) || place < std::ssize(positional))
      throw InputError("the argument {} is not supported here", name);
    bound[place] = value;
  }
  return bound;
}

void Arguments::require_none() const {
  if (!positional.empty() || !named.empty()) throw InputError("expected no arguments");
}

}  // namespace nlptrain::text::jinja
