#pragma once

#include <string>
#include <vector>

namespace nlptrain::config {

/// The one of `names` that is most like `word`, taking a dotted name's last part into account.
std::string nearest(const std::string& word, const std::vector<std::string>& names);

}  // namespace nlptrain::config
