#include "functions.h"

#include <array>
#include <ctime>

#include "budget.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "printing.h"

namespace nlptrain::text::jinja {
namespace {

Value range_of(const Arguments& arguments) {
  constexpr std::size_t kLongestRange = 100'000;  // As in Jinja's sandbox.
  const Values a = arguments.bind({"start", "stop", "step"});
  const std::int64_t stop = a[a[1].is_defined() ? 1 : 0].whole();
  const std::int64_t step = a[2].is_defined() ? a[2].whole() : 1;
  if (step == 0) throw InputError("a range's step is zero");
  Values numbers;
  for (std::int64_t at = a[1].is_defined() ? a[0].whole() : 0; step > 0 ? at < stop : at > stop;) {
    if (numbers.size() == kLongestRange)
      throw InputError("a range has more than {} numbers", kLongestRange);
    numbers.emplace_back(at);
    if (__builtin_add_overflow(at, step, &at)) break;
  }
  return {std::move(numbers), Form::kRange};
}

Entries entries_from(const Arguments& arguments) {
  Entries entries;
  for (const Value& given : arguments.positional) {
    if (!given.mapping()) given.refuse("a dict");
    for (const auto& [key, value] : given.mapping()->entries) set_entry(entries, key, value);
  }
  for (const auto& [name, value] : arguments.named) set_entry(entries, name, value);
  return entries;
}

// Codes that depend on the time zone are refused, since ranks might differ in it.
std::string formatted_date(std::string_view format, std::chrono::sys_days day) {
  const std::time_t seconds = std::chrono::sys_seconds(day).time_since_epoch().count();
  std::tm date{};
  ::gmtime_r(&seconds, &date);
  Budget::step(format.size());
  std::string text;
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%') {
      text += format[at];
      continue;
    }
    const std::string code(format.substr(at, format.substr(at).starts_with("%-") ? 3 : 2));
    if (code.size() < 2 ||
        std::string_view("aAbBdDeFHIjmMpSTuwyY%").find(code.back()) == std::string::npos)
      throw InputError("the date code {} is not supported", to_line(code));
    std::array<char, 64> field{};
    text.append(field.data(), std::strftime(field.data(), field.size(), code.c_str(), &date));
    at += code.size() - 1;
  }
  return text;
}

}  // namespace

bool Functions::has(std::string_view name) {
  return name == "range" || name == "dict" || name == "namespace" || name == "raise_exception" ||
         name == "strftime_now";
}

Value Functions::call(std::string_view name, const Arguments& arguments) {
  if (name == "range") return range_of(arguments);
  if (name == "dict") return entries_from(arguments);
  if (name == "strftime_now") return formatted_date(arguments.bind({"format"})[0].text(), today_);
  if (name == "raise_exception")
    throw InputError("it says {}",
                     to_line(utf8_prefix(to_text(arguments.bind({"message"})[0]), 300)));
  if (name != "namespace") throw InputError("the function {} is not supported", name);
  Variables& space = namespaces_.emplace_back();
  for (const auto& [key, value] : entries_from(arguments)) {
    Budget::step(2);
    space[to_text(key)] = value;
  }
  return Value(&space);
}

}  // namespace nlptrain::text::jinja
