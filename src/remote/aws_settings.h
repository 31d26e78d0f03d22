#pragma once

#include <string>

#include "nlptrain/remote/http.h"

namespace nlptrain::remote {

/// What the `AWS_*` variables and the profile's files say.
struct AwsSettings {
  std::string endpoint;      ///< Empty for Amazon's own.
  http::AwsSigning signing;  ///< With no key, requests are anonymous.
  std::string key_origin;    ///< Where the key came from, for messages.
  /// Why the key that the user means cannot be had. It matters only once a request is made.
  std::string fault;

  static AwsSettings from_environment();
};

}  // namespace nlptrain::remote
