#pragma once

#include "http.h"

namespace nlptrain::remote::http {

/// Nothing answers at the address. That is worth waiting for only if something did before.
class NoConnection : public Interrupted {
 public:
  using Interrupted::Interrupted;
};

/// One request and its reply, whatever the status. A redirect's `location` is made absolute.
/// CMake picks http_curl.cpp or http_absent.cpp.
Response transfer(const Request& request, const Receiver* receiver);

}  // namespace nlptrain::remote::http
