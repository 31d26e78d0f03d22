#include "nlptrain/remote/destination.h"
#include "store.h"

namespace nlptrain::remote {
namespace {

[[noreturn]] void refuse_s3() {
  throw InputError("this build cannot use S3 (NLPTRAIN_WITH_S3 or NLPTRAIN_WITH_DOWNLOADS is off)");
}

}  // namespace

class Bucket {};

std::unique_ptr<Store> open_s3(const Url& /*location*/, const http::Patience& /*patience*/,
                               std::shared_ptr<AwsSession>& /*session*/) {
  refuse_s3();
}

Destination::Destination(const std::string& /*address*/, const Config& /*config*/) {
  refuse_s3();
}

Destination::~Destination() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void Destination::copy(const fs::path& /*folder*/, const std::vector<std::string>& /*names*/) {
  refuse_s3();
}

}  // namespace nlptrain::remote
