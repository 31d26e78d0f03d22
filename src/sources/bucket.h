#pragma once

#include <boost/property_tree/ptree.hpp>
#include <string>
#include <string_view>

#include "aws_settings.h"
#include "nlptrain/io/url.h"

namespace nlptrain::sources {

/// Requests to one S3 bucket.
class Bucket {
 public:
  /// Of `address` only the bucket's name counts.
  Bucket(const io::Url& address, const io::http::Patience& patience);

  [[nodiscard]] std::string address_of(const std::string& key) const;
  /// Like `address_of`, but different on another server.
  [[nodiscard]] std::string identity_of(const std::string& key) const;

  /// A signed GET. `query` is already encoded.
  [[nodiscard]] io::http::Request request(const std::string& key,
                                          const std::string& query = "") const;
  /// Moves to the bucket's region, if the reply names another.
  io::http::Response send(const std::string& method, const std::string& key,
                          const std::string& query = "", std::string_view body = {});

  /// What a refusal says is wrong: the credentials, the bucket or the key.
  [[nodiscard]] std::string explain(const io::http::Response& response) const;

 private:
  [[nodiscard]] std::string server() const;

  std::string name_;
  AwsSettings settings_;
  io::http::Patience patience_;
};

/// A reply's XML; empty if it is anything else.
boost::property_tree::ptree xml_of(const io::http::Response& response);

/// Such as `NoSuchBucket`; empty if the reply is no error.
std::string error_code_of(const io::http::Response& response);

}  // namespace nlptrain::sources
