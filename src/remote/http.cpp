#include "http.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <thread>

#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::remote::http {
namespace {

constexpr int kMostRedirects = 10;
constexpr double kFirstPauseSeconds = 0.25;
constexpr double kLongestPauseSeconds = 60;
// The hub counts requests in windows of five minutes.
constexpr double kLongestAskedSeconds = 360;

std::string origin_of(const std::string& text) {
  const Url url = Url::parse(text);
  return url.scheme + "://" + ascii_lowercase(url.host);
}

// `RateLimit: "api";r=0;t=55` says that no request remains for 55 whole seconds.
double seconds_asked_by(const Response& response) {
  const std::string limit = replace_all(response.header("ratelimit"), " ", "");
  constexpr std::string_view kSpent = ";r=0;t=";
  if (const std::size_t place = limit.find(kSpent); place != std::string::npos)
    return std::strtod(&limit[place + kSpent.size()], nullptr) + 1;
  return std::strtod(response.header("retry-after").c_str(), nullptr);
}

// Redirects are followed here because libcurl would take a session token along to another host.
Response follow(const Request& request, const Receiver* receiver, bool may_leave_origin) {
  Request next = request;
  next.label = request.name();  // A redirect's address is often signed.
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    Response response = transfer(next, receiver);
    throw_if_passing(request, response);
    const std::string location = response.header("location");
    if (response.status / 100 != 3 || location.empty()) return response;
    if (origin_of(location) != origin_of(next.url)) {
      if (!may_leave_origin) return response;
      if (Url::parse(next.url).scheme == "https" && Url::parse(location).scheme != "https")
        throw Unreachable("{}: it redirects to an address that is not HTTPS", request.name());
      next.bearer_token.clear();
      next.sign = nullptr;
    }
    next.url = location;
  }
  throw Unreachable("{}: too many redirects", request.name());
}

// Uneven, so that jobs that failed together do not come back together.
double pause_after(std::int64_t failures, double asked) {
  std::random_device entropy;
  const double spread = std::uniform_real_distribution(1.0, 1.5)(entropy);
  const double own = kFirstPauseSeconds * std::exp2(static_cast<double>(failures)) * spread;
  return std::max(std::min(own, kLongestPauseSeconds), std::min(asked, kLongestAskedSeconds));
}

}  // namespace

std::string Request::name() const {
  return label.empty() ? without_secrets(url) : label;
}

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::uint64_t Response::file_size() const {
  const std::string range = header("content-range");
  const std::string size =
      range.empty() ? header("content-length") : range.substr(range.find('/') + 1);
  return std::strtoull(size.c_str(), nullptr, 10);
}

void throw_if_passing(const Request& request, const Response& response) {
  const long status = response.status;
  if (status == 408 || status == 429 || (status >= 500 && status != 501))
    throw Interrupted(request, fmt::format("HTTP {}", status), seconds_asked_by(response));
}

std::string certificate_bundle(bool is_for_aws) {
  if (const auto file = environment_variable("AWS_CA_BUNDLE"); file && is_for_aws) return *file;
  for (const char* name : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const auto file = environment_variable(name)) return *file;
  }
  return "";
}

Response attempt(const Request& request, const Receiver* receiver) {
  return follow(request, receiver, /*may_leave_origin=*/true);
}

void persevere(const Patience& patience, const std::function<void()>& work,
               const std::function<std::uint64_t()>& progress) {
  std::uint64_t furthest = progress ? progress() : 0;
  bool has_failed = false;
  for (std::int64_t failures = 0;; ++failures) {
    try {
      work();
      return;
    } catch (const Interrupted& fault) {
      if (progress && progress() > furthest) {
        furthest = progress();
        failures = 0;
      }
      const bool is_absent = !has_failed && dynamic_cast<const NoConnection*>(&fault) != nullptr;
      if (is_absent || failures >= patience.retries) throw Unreachable("{}", fault.what());
      has_failed = true;
      const double seconds = pause_after(failures, fault.retry_after);
      log::warn("{}; trying again in {:.1f} s", fault.what(), seconds);
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    }
  }
}

Response send(const Request& request) {
  Response response;
  persevere(request.patience, [&] { response = attempt(request); });
  return response;
}

Response head(Request request) {
  request.is_head = true;
  Response response;
  persevere(request.patience,
            [&] { response = follow(request, nullptr, /*may_leave_origin=*/false); });
  return response;
}

}  // namespace nlptrain::remote::http
