#pragma once

#include <optional>
#include <string_view>

namespace nlptrain {

/// The finite number that the text spells, with a decimal point or a decimal comma.
std::optional<double> parse_number(std::string_view text);

/// Whether `mark` stands where it would between thousands, as the commas of "1,250" and
/// "1,250,000.5" do.
bool may_group_thousands(std::string_view text, char mark);

}  // namespace nlptrain
