#pragma once

#include <string>
#include <vector>
#include "nlptrain/core/json.h"

namespace nlptrain::records {

/// A table's row, with its line ending. A spreadsheet takes no text in it for a formula, and a
/// terminal none for a command. Null is an empty cell.
std::string csv_row(const std::vector<Json>& cells, char separator = ',');

}  // namespace nlptrain::records
