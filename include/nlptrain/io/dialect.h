#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::io {

enum class Quoting : std::uint8_t {
  kAuto,  ///< kCsv, but a tab-separated file that can be read twice is looked through to decide.
  kNone,  ///< Quotes are text and a line is a row, as in GLUE.
  kCsv,   ///< RFC 4180.
};

/// How a text file was saved. What is left unset is worked out from the file.
struct Dialect {
  std::string encoding;  ///< As iconv names it.
  char separator = 0;
  Quoting quoting = Quoting::kAuto;

  /// For the key of a cache.
  [[nodiscard]] Json recipe() const { return Json::array({encoding, separator, quoting}); }
};

}  // namespace nlptrain::io
