#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <string>

#include "nlptrain/core/strings.h"

namespace nlptrain::io {

/// In the C locale, libarchive loses names that are not ASCII.
class Utf8Locale {
 public:
  Utf8Locale()
      : own_(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), earlier_(::uselocale(own_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    ::uselocale(earlier_);
    if (own_ != nullptr) ::freelocale(own_);
  }

 private:
  locale_t own_;
  locale_t earlier_;
};

inline std::string cause_in(archive* handle) {
  const char* cause = archive_error_string(handle);
  return std::string(trim(cause == nullptr ? "no cause is given" : cause));
}

}  // namespace nlptrain::io
