#pragma once

#include <string>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::data {

/// The record's own spelling of the first of `names` that it has; empty if it has none. An exact
/// match is preferred, and otherwise `io::column_key` decides.
std::string find_column(const Json& record, const std::vector<std::string>& names);

/// The message for a record that lacks the column `name`, which the config key `key` sets.
std::string describe_missing_column(const Json& record, const std::string& name,
                                    const std::string& key);

}  // namespace nlptrain::data
