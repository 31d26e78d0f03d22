#include "nlptrain/core/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "nlptrain/core/strings.h"

namespace nlptrain {

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  std::string digits(text.substr(text.starts_with('+') ? 1 : 0));
  std::ranges::replace(digits, ',', '.');
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool may_group_thousands(std::string_view text, char mark) {
  text = trim(text);
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t decimal_mark = std::min(text.find(mark == ',' ? '.' : ','), text.size());
  const std::string_view fraction = text.substr(std::min(decimal_mark + 1, text.size()));
  const std::vector<std::string_view> groups = split(text.substr(0, decimal_mark), {&mark, 1});
  const auto are_digits = [](std::string_view part) {
    return std::ranges::all_of(part, is_ascii_digit);
  };
  const std::string_view first = groups.front();
  return groups.size() > 1 && !first.empty() && first.size() <= 3 && first.front() != '0' &&
         are_digits(fraction) && std::ranges::all_of(groups, are_digits) &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](std::string_view group) { return group.size() == 3; });
}

}  // namespace nlptrain
