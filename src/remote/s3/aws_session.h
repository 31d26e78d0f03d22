#pragma once

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/ClientConfiguration.h>

#include <memory>
#include <string>

#include "../http.h"

namespace nlptrain::remote {

/// The running AWS SDK, and what the `AWS_*` variables and the profile say. It must outlive every
/// other object of the SDK.
class AwsSession {
 public:
  using Credentials = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;

  /// Makes no request.
  AwsSession();
  AwsSession(const AwsSession&) = delete;
  AwsSession& operator=(const AwsSession&) = delete;
  ~AwsSession();

  /// S3's; empty for Amazon's own.
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  /// For a client that does not retry, and follows no redirect: the session token would go along.
  [[nodiscard]] Aws::Client::ClientConfiguration configuration(
      const http::Patience& patience) const;

  /// Looked for at the first call. They are anonymous if the user names none and the host has none.
  const Credentials& credentials();
  /// Where those came from, for messages; empty if they are anonymous.
  [[nodiscard]] const std::string& origin() const { return origin_; }

 private:
  [[nodiscard]] Credentials find_credentials();
  [[nodiscard]] Credentials credentials_of(const std::string& profile, int roles_above = 0) const;

  Aws::SDKOptions options_;
  std::string profile_;
  std::string endpoint_;
  Credentials credentials_;
  std::string origin_;
};

}  // namespace nlptrain::remote
