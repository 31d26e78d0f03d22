#include "http.h"

namespace nlptrain::remote::http {

Response transfer(const Request& request, const Receiver* /*receiver*/) {
  throw Unreachable("{}: this build cannot download (NLPTRAIN_WITH_DOWNLOADS is off)",
                    request.name());
}

}  // namespace nlptrain::remote::http
