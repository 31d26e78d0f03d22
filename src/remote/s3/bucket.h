#pragma once

#include <aws/s3/S3Client.h>
#include <aws/s3/S3ErrorMarshaller.h>

#include <memory>
#include <string>

#include "aws_session.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::remote {

/// Requests to one S3 bucket. They move to its region if a reply names another.
class Bucket {
 public:
  /// Of `address` only the bucket's name counts.
  Bucket(const Url& address, const http::Patience& patience, std::shared_ptr<AwsSession> session);

  [[nodiscard]] std::string address_of(const std::string& key) const;
  /// Like `address_of`, but different on another server.
  [[nodiscard]] std::string identity_of(const std::string& key) const;

  /// The outcome of one of the SDK's operations, with retries.
  template <class Outcome, class Request>
  Outcome call(Outcome (Aws::S3::S3Client::*operation)(const Request&) const, Request request,
               const std::string& key) {
    request.SetBucket(name_);
    const auto send = [&] {
      // The last attempt has read it.
      if (const auto body = request.GetBody()) {
        body->clear();
        body->seekg(0);
      }
      return (client().*operation)(request);
    };
    Outcome outcome;
    http::persevere(patience_, [&] {
      outcome = send();
      if (!outcome.IsSuccess() &&
          move_to(Aws::Client::S3ErrorMarshaller().ExtractRegion(outcome.GetError())))
        outcome = send();
      if (!outcome.IsSuccess()) throw_if_passing(key, outcome.GetError());
    });
    return outcome;
  }

  /// A GET that the SDK only signs, so that it resumes and follows redirects like any download.
  http::Request request(const std::string& key);
  http::Response head(const std::string& key);

  /// What a refusal says is wrong: the credentials, the bucket or the key.
  [[nodiscard]] std::string explain(const Aws::S3::S3Error& error) const;

 private:
  Aws::S3::S3Client& client();
  [[nodiscard]] std::string server() const;
  bool move_to(const std::string& region);
  void throw_if_passing(const std::string& key, const Aws::S3::S3Error& error) const;

  std::shared_ptr<AwsSession> session_;
  std::string name_;
  http::Patience patience_;
  Aws::S3::S3ClientConfiguration config_;
  std::unique_ptr<Aws::S3::S3Client> client_;
};

}  // namespace nlptrain::remote
