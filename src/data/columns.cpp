#include "columns.h"

#include <fmt/format.h>

#include "nlptrain/core/strings.h"

namespace nlptrain::data {

std::string find_column(const Json& record, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (record.contains(name)) return name;
    for (const auto& [key, value] : record.items()) {
      if (ascii_lowercase(trim(key)) == ascii_lowercase(trim(name))) return key;
    }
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
