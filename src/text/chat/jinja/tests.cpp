// What may follow `is`.

#include <algorithm>
#include <array>

#include "filters.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "operators.h"

namespace nlptrain::text::jinja {
namespace {

bool divides(const Value& divisor, const Value& value) {
  return !calculate("%", value, divisor).is_true();
}

// To Jinja an undefined value is an empty collection.
bool is_collection(const Value& value) {
  return value.is_text() || value.mapping() != nullptr || !value.is_defined();
}

struct Test {
  std::string_view name;
  bool (*holds)(const Value&);
};

constexpr auto kTests = std::to_array<Test>(
    {{"defined", [](const Value& v) { return v.is_defined(); }},
     {"undefined", [](const Value& v) { return !v.is_defined(); }},
     {"none", [](const Value& v) { return v.is_none(); }},
     {"boolean", [](const Value& v) { return v.get<bool>() != nullptr; }},
     {"true", [](const Value& v) { return v.get<bool>() != nullptr && v.is_true(); }},
     {"false", [](const Value& v) { return v.get<bool>() != nullptr && !v.is_true(); }},
     {"integer", [](const Value& v) { return v.get<std::int64_t>() != nullptr; }},
     {"float", [](const Value& v) { return v.get<double>() != nullptr; }},
     {"number", [](const Value& v) { return v.is_number(); }},
     {"string", [](const Value& v) { return v.is_text(); }},
     {"mapping", [](const Value& v) { return v.mapping() != nullptr; }},
     {"iterable", [](const Value& v) { return is_collection(v) || v.sequence() || v.loop(); }},
     {"sequence",
      [](const Value& v) {
        return is_collection(v) || (v.sequence() && v.sequence()->is_indexed());
      }},
     {"even", [](const Value& v) { return divides(std::int64_t{2}, v); }},
     {"odd", [](const Value& v) { return !divides(std::int64_t{2}, v); }}});

constexpr auto kComparisonTests =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"eq", "=="},
                                                                  {"equalto", "=="},
                                                                  {"ne", "!="},
                                                                  {"lt", "<"},
                                                                  {"lessthan", "<"},
                                                                  {"le", "<="},
                                                                  {"gt", ">"},
                                                                  {"greaterthan", ">"},
                                                                  {"ge", ">="},
                                                                  {"in", "in"}});

}  // namespace

bool apply_test(std::string_view name, const Value& value, const Arguments& arguments) {
  if (const auto* test = std::ranges::find(kTests, name, &Test::name); test != kTests.end()) {
    arguments.require_none();
    return test->holds(value);
  }
  const Value other = arguments.bind({"other"})[0];
  for (const auto& [word, sign] : kComparisonTests) {
    if (name == word || name == sign) return compare(sign, value, other);
  }
  if (name == "divisibleby") return divides(other, value);
  if (name == "sameas" && (other.is_none() || other.get<bool>()))
    return std::string_view(value.type_name()) == other.type_name() && are_equal(value, other);
  throw InputError("the test {} is not supported", utf8_prefix(name, 40));
}

}  // namespace nlptrain::text::jinja
