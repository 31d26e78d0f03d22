#pragma once

#include <boost/property_tree/ptree.hpp>
#include <string>
#include <string_view>

#include "aws_settings.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::remote {

/// Requests to one S3 bucket.
class Bucket {
 public:
  /// Of `address` only the bucket's name counts.
  Bucket(const Url& address, const http::Patience& patience);

  [[nodiscard]] std::string address_of(const std::string& key) const;
  /// Like `address_of`, but different on another server.
  [[nodiscard]] std::string identity_of(const std::string& key) const;

  /// A signed GET. `query` is already encoded.
  [[nodiscard]] http::Request request(const std::string& key, const std::string& query = "") const;
  /// Moves to the bucket's region, if the reply names another.
  http::Response send(const std::string& method, const std::string& key,
                      const std::string& query = "", std::string_view body = {});

  /// What a refusal says is wrong: the credentials, the bucket or the key.
  [[nodiscard]] std::string explain(const http::Response& response) const;

 private:
  [[nodiscard]] std::string server() const;

  std::string name_;
  AwsSettings settings_;
  http::Patience patience_;
};

/// A reply's XML; empty if it is anything else.
boost::property_tree::ptree xml_of(const http::Response& response);

/// Such as `NoSuchBucket`; empty if the reply is no error.
std::string error_code_of(const http::Response& response);

}  // namespace nlptrain::remote
