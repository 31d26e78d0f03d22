#pragma once

#include <filesystem>

#include "http.h"
#include "nlptrain/io/checksum.h"

namespace nlptrain::remote {

/// The server answered, but not with the file.
class Refused : public InputError {
 public:
  Refused(const http::Request& request, http::Response reply)
      : InputError("{}: HTTP {}", request.name(), reply.status), response(std::move(reply)) {}

  http::Response response;
};

/// The file came whole, but is not the one that was expected.
class WrongChecksum : public Error {
 public:
  using Error::Error;
};

/// Downloads to `part`, and logs its progress. It goes on from what an earlier attempt or process
/// left there, if that is known to be of the same content. A file that does not match `expected` is
/// removed. One of under `least_bytes` came in part. The caller keeps other processes away from
/// `part`.
void download(const http::Request& request, const std::filesystem::path& part,
              const io::Checksum& expected, std::uint64_t least_bytes = 0);

}  // namespace nlptrain::remote
