#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nlptrain::config {

/// What to tell a user who gave `word` and not one of the `names`, which are written after `mark`.
std::string suggestion(const std::string& word, const std::vector<std::string>& names,
                       std::string_view mark = "");

}  // namespace nlptrain::config
