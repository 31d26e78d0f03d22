#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "nlptrain/core/error.h"

/// What the hub client needs from the network. CMake picks http_curl.cpp or http_absent.cpp.
namespace nlptrain::io::http {

/// The server could not be reached, or kept failing.
class Unreachable : public Error {
 public:
  using Error::Error;
};

struct Request {
  std::string url;
  std::string bearer_token;  ///< Sent to the host of `url` only, never after a redirect to another.
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
};

/// Follows redirects within the host, and stops at one that leaves it.
Response head(const Request& request);

/// Downloads to `path`, following redirects, and checks the content against `etag` if that is a
/// SHA-256 or a Git blob's SHA-1.
void download(const Request& request, const std::filesystem::path& path, const std::string& etag);

}  // namespace nlptrain::io::http
