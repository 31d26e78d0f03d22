#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::records {

enum class Quoting : std::uint8_t {
  kAuto,  ///< kCsv, but a tab-separated file that can be read twice is looked through to decide.
  kNone,  ///< Quotes are text and a line is a row, as in GLUE.
  kCsv,   ///< RFC 4180.
};

/// As a separator: there is none, so a line is one text whatever it holds.
constexpr char kNoSeparator = '\n';

/// How a text file was saved. What is left unset is worked out from the file.
struct Dialect {
  std::string encoding;  ///< As iconv names it.
  char separator = 0;
  Quoting quoting = Quoting::kAuto;
  bool has_header = true;  ///< If not, a table's columns are named by number, from 1.

  /// For the key of a cache.
  [[nodiscard]] Json recipe() const {
    return Json::array({encoding, separator, quoting, has_header});
  }
};

}  // namespace nlptrain::records
