#include "http.h"

namespace nlptrain::io::http {

Response head(const Request& request) {
  throw Unreachable("{}: this build cannot download (NLPTRAIN_WITH_DOWNLOADS is off)", request.url);
}

void download(const Request& request, const std::filesystem::path& /*path*/,
              const std::string& /*etag*/) {
  head(request);
}

}  // namespace nlptrain::io::http
