#include "bucket.h"

#include <algorithm>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "nlptrain/core/strings.h"

namespace nlptrain::remote {
namespace {

// The XML parser recurses, and an S3 reply is a few elements deep.
bool is_deeply_nested(std::string_view xml) {
  constexpr int kDeepest = 64;
  int depth = 0;
  for (std::size_t i = 0; i + 1 < xml.size() && depth <= kDeepest; ++i) {
    if (xml[i] == '<') depth += xml[i + 1] == '/' ? -1 : 1;
    if (xml[i] == '/' && xml[i + 1] == '>') --depth;
    depth = std::max(depth, 0);
  }
  return depth > kDeepest;
}

// What may stand between the dots of a host's name.
bool is_label(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_ascii_lower(c) || is_ascii_digit(c) || c == '-';
  });
}

}  // namespace

Bucket::Bucket(const Url& address, const http::Patience& patience)
    : name_(address.host), settings_(AwsSettings::from_environment()), patience_(patience) {
  if (!address.user.empty()) {
    throw InputError("{}: credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not here",
                     address_of(""));
  }
  if (name_.empty() || percent_encode(name_) != name_)
    throw InputError("s3://: expected a bucket's name, of letters, digits, dots and hyphens");
  if (!is_label(settings_.signing.region))
    settings_.fault = fmt::format("{:?} is not a region", settings_.signing.region);
}

std::string Bucket::address_of(const std::string& key) const {
  return fmt::format("s3://{}/{}", name_, key);
}

std::string Bucket::identity_of(const std::string& key) const {
  return without_signature(settings_.endpoint) + " " + address_of(key);
}

std::string Bucket::server() const {
  const std::string& region = settings_.signing.region;
  if (!settings_.endpoint.empty()) return settings_.endpoint;
  return fmt::format("https://s3.{}.amazonaws.com{}", region,
                     region.starts_with("cn-") ? ".cn" : "");
}

http::Request Bucket::request(const std::string& key, const std::string& query) const {
  Url url = Url::parse(server());
  // Amazon's certificate covers only one more label.
  if (settings_.endpoint.empty() && is_label(name_)) {
    url.host = name_ + "." + url.host;
  } else {
    url.path += "/" + name_;
  }
  url.path += "/" + percent_encode(key, "/");
  url.query = query;
  return {
      .url = url.text(),
      .signing = settings_.signing.key_id.empty() ? std::nullopt : std::optional(settings_.signing),
      .patience = patience_,
      .label = address_of(key)};
}

http::Response Bucket::send(const std::string& method, const std::string& key,
                            const std::string& query, std::string_view body) {
  if (!settings_.fault.empty())
    throw InputError("{}: the credentials are wrong: {}", address_of(key), settings_.fault);
  const auto send_once = [&] {
    http::Request made = request(key, query);
    made.method = method;
    made.body = body;
    made.label += " on " + without_secrets(server());
    return http::send(made);
  };
  http::Response response = send_once();
  if (response.is_success()) return response;
  const std::string region =
      xml_of(response).get("Error.Region", response.header("x-amz-bucket-region"));
  if (!is_label(region) || region == settings_.signing.region) return response;
  settings_.signing.region = region;
  return send_once();
}

// The server's own message is left out, because it may repeat what was sent.
std::string Bucket::explain(const http::Response& response) const {
  const std::string code = error_code_of(response);
  const std::string& origin = settings_.key_origin;
  const std::string where = without_secrets(server());
  if (code == "NoSuchBucket")
    return fmt::format("the bucket is wrong: {} has no bucket {}", where, name_);
  if (code == "InvalidAccessKeyId")
    return fmt::format("the credentials are wrong: {} does not know the access key ID from {}",
                       where, origin);
  if (code == "SignatureDoesNotMatch")
    return fmt::format(
        "the credentials are wrong: the secret access key from {} does not match its ID", origin);
  if (code == "ExpiredToken" || code == "InvalidToken")
    return fmt::format(
        "the credentials are wrong: the session token from {} has expired or is not valid", origin);
  if (code == "RequestTimeTooSkewed")
    return fmt::format("this node's clock is far from that of {}", where);
  if (code == "AccessDenied" && settings_.signing.key_id.empty()) {
    return "the credentials are missing: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
           "AWS_PROFILE";
  }
  if (code == "AccessDenied")
    return fmt::format("the credentials from {} are denied access", origin);
  return fmt::format("{} answered HTTP {}{}", where, response.status,
                     code.empty() ? "" : fmt::format(" ({})", utf8_prefix(code, 60)));
}

boost::property_tree::ptree xml_of(const http::Response& response) {
  if (is_deeply_nested(response.body)) return {};
  boost::property_tree::ptree tree;
  std::istringstream text(response.body);
  try {
    boost::property_tree::read_xml(text, tree);
  } catch (const boost::property_tree::xml_parser_error&) {
    return {};
  }
  return tree;
}

std::string error_code_of(const http::Response& response) {
  return xml_of(response).get("Error.Code", "");
}

}  // namespace nlptrain::remote
