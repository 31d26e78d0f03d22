#include "bucket.h"

#include <aws/core/auth/signer/AWSAuthV4Signer.h>
#include <aws/core/http/standard/StandardHttpRequest.h>

#include <algorithm>

#include "nlptrain/core/strings.h"

namespace nlptrain::remote {
namespace {

constexpr auto kSignPayload = Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Always;

// It becomes part of a host's name. In aws-global, the SDK would go to any host that a reply names.
bool is_region(std::string_view text) {
  return !text.empty() && text != Aws::Region::AWS_GLOBAL && std::ranges::all_of(text, [](char c) {
    return is_ascii_lower(c) || is_ascii_digit(c) || c == '-';
  });
}

std::vector<std::string> signature_of(const http::Request& request, AwsSession& session,
                                      const std::string& region) {
  Aws::Http::URI uri(request.url);
  uri.SetPath(percent_decode(Url::parse(request.url).path));
  Aws::Http::Standard::StandardHttpRequest message(
      uri, request.is_head ? Aws::Http::HttpMethod::HTTP_HEAD : Aws::Http::HttpMethod::HTTP_GET);
  const Aws::Client::AWSAuthV4Signer signer(session.credentials(), "s3", region, kSignPayload,
                                            /*urlEscapePath=*/false);
  if (!signer.SignRequest(message)) throw Error("{}: cannot sign the request", request.name());
  std::vector<std::string> headers;
  for (const auto& [name, value] : message.GetHeaders())
    headers.push_back(fmt::format("{}: {}", name, value));
  return headers;
}

}  // namespace

Bucket::Bucket(const Url& address, const http::Patience& patience,
               std::shared_ptr<AwsSession> session)
    : session_(std::move(session)),
      name_(address.host),
      patience_(patience),
      config_(session_->configuration(patience), kSignPayload,
              /*iUseVirtualAddressing=*/session_->endpoint().empty()) {
  if (!address.user.empty()) {
    throw InputError("{}: credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not here",
                     address_of(""));
  }
  if (name_.empty() || percent_encode(name_) != name_)
    throw InputError("s3://: expected a bucket's name, of letters, digits, dots and hyphens");
  config_.endpointOverride = session_->endpoint();
  // Or each upload waits a second for a server that never says 100 Continue.
  config_.disableExpectHeader = true;
  // Many servers other than Amazon's refuse these. The signature covers what is sent.
  config_.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
}

std::string Bucket::address_of(const std::string& key) const {
  return fmt::format("s3://{}/{}", name_, key);
}

std::string Bucket::identity_of(const std::string& key) const {
  return without_signature(session_->endpoint()) + " " + address_of(key);
}

std::string Bucket::server() const {
  return session_->endpoint().empty() ? "Amazon S3 in " + config_.region
                                      : without_secrets(session_->endpoint());
}

Aws::S3::S3Client& Bucket::client() {
  if (!client_) {
    blaming(address_of(""), [&] {
      if (!is_region(config_.region)) throw InputError("{:?} is not a region", config_.region);
      client_ = std::make_unique<Aws::S3::S3Client>(session_->credentials(), nullptr, config_);
    });
  }
  return *client_;
}

bool Bucket::move_to(const std::string& region) {
  if (!is_region(region) || region == config_.region) return false;
  config_.region = region;
  client_.reset();
  return true;
}

void Bucket::throw_if_passing(const std::string& key, const Aws::S3::S3Error& error) const {
  const http::Request named{.label = fmt::format("{} on {}", address_of(key), server())};
  if (error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION)
    throw http::Interrupted(named, error.GetMessage());
  http::throw_if_passing(named,
                         {static_cast<long>(error.GetResponseCode()), error.GetResponseHeaders()});
}

http::Request Bucket::request(const std::string& key) {
  const auto endpoint = client().accessEndpointProvider()->ResolveEndpoint({{"Bucket", name_}});
  if (!endpoint.IsSuccess())
    throw InputError("{} on {}: the endpoint is not valid", address_of(key), server());
  return {.url = endpoint.GetResult().GetURL() + "/" + percent_encode(key, "/"),
          .sign = [session = session_, region = config_.region](
                      const http::Request& made) { return signature_of(made, *session, region); },
          .patience = patience_,
          .label = address_of(key)};
}

http::Response Bucket::head(const std::string& key) {
  const auto send = [&] {
    http::Request made = request(key);
    made.is_head = true;
    made.label += " on " + server();
    return http::send(made);
  };
  const http::Response response = send();
  return !response.is_success() && move_to(response.header("x-amz-bucket-region")) ? send()
                                                                                   : response;
}

// The server's own message is left out, because it may repeat what was sent.
std::string Bucket::explain(const Aws::S3::S3Error& error) const {
  const std::string& code = error.GetExceptionName();
  const std::string& origin = session_->origin();
  const std::string where = server();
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
  if (code == "AccessDenied" && origin.empty()) {
    return "the credentials are missing: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
           "AWS_PROFILE";
  }
  if (code == "AccessDenied")
    return fmt::format("the credentials from {} are denied access", origin);
  if (error.GetResponseCode() == Aws::Http::HttpResponseCode::REQUEST_NOT_MADE)
    return fmt::format("{} does not answer as S3 does", where);
  return fmt::format("{} answered HTTP {}{}", where, static_cast<int>(error.GetResponseCode()),
                     code.empty() ? "" : fmt::format(" ({})", utf8_prefix(code, 60)));
}

}  // namespace nlptrain::remote
