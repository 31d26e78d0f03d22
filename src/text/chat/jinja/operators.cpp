#include "operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "budget.h"
#include "nlptrain/core/error.h"
#include "printing.h"
#include "string_methods.h"

namespace nlptrain::text::jinja {
namespace {

// Python's integers have no limit, so an overflow is refused.
std::int64_t calculate_whole(std::string_view sign, std::int64_t left, std::int64_t right) {
  std::int64_t result = 1;
  bool overflows = false;
  if (sign == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (sign == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (sign == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (sign == "**") {
    Budget::step(right);
    for (; right > 0 && !overflows; --right)
      overflows = __builtin_mul_overflow(result, left, &result);
  } else if (left == std::numeric_limits<std::int64_t>::min()) {
    overflows = true;
  } else {
    const std::int64_t borrow = left % right != 0 && (left < 0) != (right < 0) ? 1 : 0;
    result = sign == "%" ? left % right + borrow * right : left / right - borrow;
  }
  if (overflows) throw InputError("integers of more than 64 bits are not supported");
  return result;
}

Value calculate_numbers(std::string_view sign, const Value& left, const Value& right) {
  const double x = left.number();
  const double y = right.number();
  if (y == 0 && (sign.front() == '/' || sign == "%")) throw InputError("division by zero");
  if (left.is_whole() && right.is_whole() && sign != "/" && (sign != "**" || y >= 0))
    return calculate_whole(sign, left.whole(), right.whole());
  if (sign.size() > 1 || sign == "%") throw InputError("{} is supported only for integers", sign);
  if (sign == "+") return x + y;
  if (sign == "-") return x - y;
  const double result = sign == "*" ? x * y : x / y;
  if (!std::isfinite(result)) throw InputError("a float has overflowed");
  return result;
}

Value repeated(const Value& part, std::int64_t times) {
  times = std::max<std::int64_t>(times, 0);
  if (part.is_text()) {
    Budget::spend(times, part.text().size() + 8);
    std::string text;
    for (; times > 0; --times) text += part.text();
    return text;
  }
  Values all;
  for (; times > 0; --times) {
    Budget::step();
    std::ranges::move(part.items(), std::back_inserter(all));
  }
  return {all, part.sequence()->form};
}

bool is_list_or_tuple(const Value& value) {
  return value.sequence() != nullptr && value.sequence()->form <= Form::kTuple;
}

Value concatenated(const Value& left, const Value& right) {
  if (left.is_text()) {
    Budget::spend(right.text().size());
    // Jinja would escape the other side as HTML.
    if (left.get<Value::Text>()->is_markup || right.get<Value::Text>()->is_markup)
      throw InputError("+ is not supported after the filter safe; ~ is");
    return left.text() + right.text();
  }
  if (!right.sequence() || right.sequence()->form != left.sequence()->form)
    right.refuse(left.type_name());
  Values all = left.items();
  std::ranges::move(right.items(), std::back_inserter(all));
  return {all, left.sequence()->form};
}

bool is_within(const Value& part, const Value& whole) {
  if (whole.is_text()) return find_text(whole.text(), part.text()) != std::string::npos;
  return std::ranges::any_of(whole.items(), std::bind_front(are_equal, part));
}

Value loop_attribute(const Loop& loop, std::string_view name) {
  const Values& items = loop.items.sequence()->items;
  const std::int64_t left = std::ssize(items) - loop.index;
  if (name == "index0") return loop.index;
  if (name == "index") return loop.index + 1;
  if (name == "first") return loop.index == 0;
  if (name == "last") return left == 1;
  if (name == "length") return std::ssize(items);
  if (name == "revindex") return left;
  if (name == "revindex0") return left - 1;
  if (name == "previtem") return loop.index > 0 ? items[loop.index - 1] : Value();
  if (name == "nextitem") return left > 1 ? items[loop.index + 1] : Value();
  throw InputError("loop.{} is not supported", utf8_prefix(name, 40));
}

// What Python's `getattr` finds, which for a dict is never one of its entries.
Value own_attribute(const Value& owner, std::string_view name) {
  constexpr std::array<std::string_view, 5> kDictMethods{"items", "keys", "values", "get", "copy"};
  if (!owner.is_defined()) owner.refuse("something with attributes");
  if (owner.loop()) return loop_attribute(*owner.loop(), name);
  if (const auto* space = owner.get<Variables*>()) {
    const auto found = (*space)->find(name);
    return found != (*space)->end() ? found->second : Value();
  }
  std::string_view method = owner.is_text() ? find_string_method(name) : "";
  if (const auto* found = std::ranges::find(kDictMethods, name);
      owner.mapping() && found != kDictMethods.end())
    method = *found;
  return method.empty() ? Value() : Value::Builtin{method};
}

Value call_dict_method(const Value& dict, std::string_view name, const Arguments& arguments) {
  const Entries& entries = dict.mapping()->entries;
  if (name == "get") {
    const Values a = arguments.bind({"key", "default"});
    if (const Value* found = find_entry(entries, a[0])) return *found;
    return arguments.positional.size() > 1 ? a[1] : nullptr;
  }
  if (name != "items" && name != "keys" && name != "values" && name != "copy")
    throw InputError("the dict method {} is not supported", name);
  arguments.require_none();
  if (name == "copy") return dict;
  Values view;
  for (const auto& [key, value] : entries) {
    if (name == "items") {
      view.emplace_back(Values{key, value}, Form::kTuple);
    } else {
      view.push_back(name == "keys" ? key : value);
    }
  }
  return {view, Form::kView};
}

}  // namespace

Value calculate(std::string_view sign, const Value& left, const Value& right) {
  if (sign == "~") return to_text(left) + to_text(right);
  if (sign == "%" && left.is_text()) throw InputError("formatting with % is not supported");
  const auto is_series = [](const Value& value) {
    return value.is_text() || is_list_or_tuple(value);
  };
  if (sign == "+" && is_series(left)) return concatenated(left, right);
  if (sign == "*" && is_series(left)) return repeated(left, right.whole());
  if (sign == "*" && is_series(right)) return repeated(right, left.whole());
  return calculate_numbers(sign, left, right);
}

bool compare(std::string_view sign, const Value& left, const Value& right) {
  if (sign == "==" || sign == "!=") return are_equal(left, right) == (sign == "==");
  if (sign.ends_with("in")) return is_within(left, right) == (sign == "in");
  const bool is_reversed = sign == ">" || sign == "<=";
  const Value& lower = is_reversed ? right : left;
  const Value& higher = is_reversed ? left : right;
  return is_less(lower, higher) != sign.ends_with('=');
}

Value attribute_of(const Value& owner, std::string_view name) {
  if (Value own = own_attribute(owner, name); own.is_defined()) return own;
  const Value* entry = owner.mapping() ? find_entry(owner.mapping()->entries, name) : nullptr;
  return entry ? *entry : Value::Undefined{name};
}

Value item_of(const Value& owner, const Value& key) {
  if (!owner.is_defined()) owner.refuse("something with items");
  if (const Value* entry = owner.mapping() ? find_entry(owner.mapping()->entries, key) : nullptr)
    return *entry;
  if (key.is_text()) return own_attribute(owner, key.text());
  const bool is_indexed =
      owner.is_text() || (owner.sequence() != nullptr && owner.sequence()->is_indexed());
  if (!is_indexed || !key.is_whole()) return {};
  const std::int64_t size = owner.length();
  const std::int64_t index = key.whole() + (key.whole() < 0 ? size : 0);
  if (index < 0 || index >= size) return {};
  return owner.is_text() ? slice_of(owner, index, index + 1, {}) : owner.sequence()->items[index];
}

Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step) {
  if (!owner.is_text() && !(owner.sequence() && owner.sequence()->is_indexed()))
    owner.refuse("a string or a list to slice");
  const std::int64_t size = owner.length();
  const std::int64_t stride = step.is_given() ? std::clamp(step.whole(), -size - 1, size + 1) : 1;
  if (stride == 0) throw InputError("a slice's step is zero");
  const std::int64_t lowest = stride > 0 ? 0 : -1;
  const auto bound = [&](const Value& given, bool is_low) {
    if (!given.is_given()) return is_low ? lowest : lowest + size;
    return std::clamp(given.whole() + (given.whole() < 0 ? size : 0), lowest, lowest + size);
  };
  const std::int64_t first = bound(start, stride > 0);
  const std::int64_t count = (bound(stop, stride < 0) - first + stride - (1 + 2 * lowest)) / stride;
  if (!owner.is_text()) {
    Values items;
    for (std::int64_t i = 0; i < count; ++i)
      items.push_back(owner.sequence()->items[first + i * stride]);
    return {items, owner.sequence()->form};
  }
  Budget::spend(size, sizeof(Character));
  std::vector<Character> characters;
  for (std::string_view rest = owner.text(); !rest.empty();)
    characters.push_back(take_character(rest));
  std::string text;
  for (std::int64_t i = 0; i < count; ++i)
    append_character(characters.at(first + i * stride), text);
  return text;
}

Value call_method(const Value& owner, std::string_view name, const Arguments& arguments) {
  if (!owner.is_defined()) owner.refuse("something with methods");
  if (owner.is_text()) return call_string_method(name, owner.text(), arguments);
  if (owner.mapping()) return call_dict_method(owner, name, arguments);
  if (const Values& choices = arguments.positional;
      owner.loop() && name == "cycle" && !choices.empty())
    return choices[owner.loop()->index % std::ssize(choices)];
  throw InputError("the method {} of {} is not supported", name, owner.type_name());
}

}  // namespace nlptrain::text::jinja
