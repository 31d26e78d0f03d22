#include "columns.h"

#include <fmt/format.h>

#include "nlptrain/core/strings.h"
#include "nlptrain/io/unicode.h"

namespace nlptrain::data {

std::string find_column(const Json& record, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (record.contains(name)) return name;
    const std::string wanted = io::column_key(name);
    std::vector<std::string> alike;
    for (const auto& [key, value] : record.items()) {
      if (io::column_key(key) == wanted) alike.push_back(key);
    }
    // Of two, neither is taken, so that the user is asked which.
    if (!alike.empty()) return alike.size() == 1 ? alike.front() : "";
  }
  return "";
}

std::string describe_missing_column(const Json& record, const std::string& name,
                                    const std::string& key) {
  std::vector<std::string> present;
  for (const auto& [column, value] : record.items()) present.emplace_back(utf8_prefix(column, 40));
  return fmt::format("no column \"{}\" among: {}{}", name, join(present, ", "),
                     key.empty() ? "" : fmt::format("; {} names another", key));
}

}  // namespace nlptrain::data
