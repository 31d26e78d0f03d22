#include "aws_session.h"

#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/ProfileCredentialsProvider.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/identity-management/auth/STSAssumeRoleCredentialsProvider.h>
#include <aws/sts/STSClient.h>

#include <fstream>

#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"

namespace nlptrain::remote {
namespace {

std::string first_of(std::initializer_list<const char*> variables,
                     const std::string& otherwise = "") {
  for (const char* name : variables) {
    if (const auto value = environment_variable(name)) return std::string(trim(*value));
  }
  return otherwise;
}

// As in the AWS CLI, the credentials file wins, and a key may be in capitals like its variable.
std::string setting(const std::string& profile, const char* key) {
  for (const auto& section : {Aws::Config::GetCachedCredentialsProfile(profile),
                              Aws::Config::GetCachedConfigProfile(profile)}) {
    for (const std::string& spelling : {std::string(key), Aws::Utils::StringUtils::ToUpper(key)}) {
      if (std::string value = section.GetValue(spelling); !value.empty()) return value;
    }
  }
  return "";
}

// The SDK would silently skip the first profile, and send the key to Amazon, not to its endpoint.
void refuse_byte_order_mark(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (const int first = stream.get(); first == 0xef || first == 0xfe || first == 0xff)
    throw InputError("{}: save it as UTF-8 without a byte-order mark", file.string());
}

AwsSession::Credentials fixed_key(const std::string& id, const std::string& secret,
                                  const std::string& token, const std::string& origin) {
  if (id.empty() && secret.empty()) return nullptr;
  if (id.empty() || secret.empty()) {
    throw InputError("the {} is missing from {}",
                     id.empty() ? "access key ID" : "secret access key", origin);
  }
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(id, secret, token);
}

std::string profile_title(const std::string& profile) {
  return fmt::format("the AWS profile \"{}\"", profile);
}

}  // namespace

AwsSession::AwsSession() : profile_(first_of({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default")) {
  refuse_byte_order_mark(Aws::Auth::GetConfigProfileFilename());
  refuse_byte_order_mark(Aws::Auth::ProfileCredentialsProvider::GetCredentialsProfileFilename());
  options_.httpOptions.initAndCleanupCurl = false;  // Our own handles outlive the session.
  options_.httpOptions.compliantRfc3986Encoding = true;
  options_.httpOptions.preservePathSeparators = true;
  Aws::InitAPI(options_);
  endpoint_ = first_of({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "ENDPOINT_URL"},
                       Aws::Config::EndpointResolver::EndpointSource("s3", profile_));
  if (endpoint_.empty()) endpoint_ = setting(profile_, "endpoint_url");
  while (endpoint_.ends_with('/')) endpoint_.pop_back();
  if (!endpoint_.empty() && endpoint_.find("://") == std::string::npos)
    endpoint_ = "https://" + endpoint_;
}

AwsSession::~AwsSession() {
  credentials_.reset();
  Aws::ShutdownAPI(options_);
}

Aws::Client::ClientConfiguration AwsSession::configuration(const http::Patience& patience) const {
  Aws::Client::ClientConfiguration config(profile_.c_str(), /*shouldDisableIMDS=*/true);
  config.region = first_of({"AWS_REGION", "AWS_DEFAULT_REGION"}, setting(profile_, "region"));
  if (config.region.empty()) config.region = Aws::Region::US_EAST_1;
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  config.connectTimeoutMs = 1000 * http::kConnectSeconds;
  config.requestTimeoutMs = 1000 * patience.stall_seconds;
  config.allowSystemProxy = true;
  config.caFile = http::certificate_bundle(/*is_for_aws=*/true);
  return config;
}

const AwsSession::Credentials& AwsSession::credentials() {
  if (!credentials_)
    credentials_ = blaming("the credentials are wrong", [&] { return find_credentials(); });
  return credentials_;
}

// Not the SDK's chain alone, which would pass over a profile that fails, and act as someone else.
AwsSession::Credentials AwsSession::find_credentials() {
  origin_ = "the AWS_* variables";
  if (auto key = fixed_key(first_of({"AWS_ACCESS_KEY_ID"}), first_of({"AWS_SECRET_ACCESS_KEY"}),
                           first_of({"AWS_SESSION_TOKEN"}), origin_))
    return key;
  origin_ = profile_title(profile_);
  if (auto named = credentials_of(profile_)) return named;

  auto config = configuration({}).ResolveCredentialProviderConfig();
  config.profile = profile_;
  config.imdsConfig.disableImds = false;
  auto chain = std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>(config);
  origin_ = "this host's AWS role";
  if (!chain->GetAWSCredentials().IsEmpty()) return chain;
  origin_.clear();
  return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
}

// Null if the profile names none.
AwsSession::Credentials AwsSession::credentials_of(const std::string& profile,
                                                   int roles_above) const {
  constexpr int kMostRoles = 8;
  const std::string title = profile_title(profile);
  if (profile != "default" && !Aws::Config::HasCachedConfigProfile(profile) &&
      !Aws::Config::HasCachedCredentialsProfile(profile))
    throw InputError("{} does not exist", title);
  if (roles_above > kMostRoles)
    throw InputError("the source_profile of {} leads back to it", title);
  const auto value = [&](const char* key) { return setting(profile, key); };
  const auto working = [&](Credentials provider, const char* cause) {
    if (provider->GetAWSCredentials().IsEmpty())
      throw InputError("{} gives no key: {}", title, cause);
    return provider;
  };
  Credentials own = fixed_key(value("aws_access_key_id"), value("aws_secret_access_key"),
                              value("aws_session_token"), title);
  Aws::Client::ClientConfiguration config = configuration({});
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(3);

  const std::string role = value("role_arn");
  if (const std::string source = value("source_profile"); !role.empty() && !source.empty()) {
    const Credentials caller = source == profile ? own : credentials_of(source, roles_above + 1);
    if (!caller) throw InputError("{} has no key", profile_title(source));
    config.endpointOverride = Aws::Config::EndpointResolver::EndpointSource("sts", profile_);
    return working(std::make_shared<Aws::Auth::STSAssumeRoleCredentialsProvider>(
                       role, value("role_session_name"), value("external_id"),
                       Aws::Auth::DEFAULT_CREDS_LOAD_FREQ_SECONDS,
                       std::make_shared<Aws::STS::STSClient>(caller, config)),
                   "STS refused its role, or could not be reached");
  }
  if (own) return own;
  if (!role.empty()) {
    return working(std::make_shared<Aws::Auth::ProfileCredentialsProvider>(profile.c_str()),
                   "its role could not be assumed");
  }
  if (!value("sso_account_id").empty()) {
    return working(std::make_shared<Aws::Auth::SSOCredentialsProvider>(
                       profile, std::make_shared<Aws::Client::ClientConfiguration>(config)),
                   "sign in with `aws sso login`");
  }
  if (value("credential_process").empty()) return nullptr;
  return working(std::make_shared<Aws::Auth::ProcessCredentialsProvider>(profile),
                 "its credential_process failed");
}

}  // namespace nlptrain::remote
