#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "nlptrain/core/error.h"

/// Requests that follow redirects and outlast passing faults.
namespace nlptrain::remote::http {

constexpr long kConnectSeconds = 15;
constexpr long kForbidden = 403;
constexpr long kNotFound = 404;

/// The server could not be reached, or kept failing.
class Unreachable : public Error {
 public:
  using Error::Error;
};

struct Patience {
  std::int64_t stall_seconds = 60;  ///< Without a byte, after which an attempt has failed.
  std::int64_t retries = 4;         ///< In a row that get no further.

  /// For a request that a cached copy can do without.
  [[nodiscard]] Patience hasty() const { return {std::min<std::int64_t>(stall_seconds, 10), 0}; }
};

/// The token and the signature go to the origin of `url` only, never after a redirect to another.
struct Request {
  std::string url;
  std::string bearer_token;
  /// Gives the headers of an AWS signature, anew for each attempt.
  std::function<std::vector<std::string>(const Request&)> sign;
  Patience patience;
  std::string label;  ///< For messages, in the place of the URL.
  bool is_head = false;
  std::vector<std::string> headers;
  std::string body;   ///< If there is one, the request is a POST.
  std::string login;  ///< `user:password`. Only for `transfer`, which follows no redirect.
  std::int64_t longest_seconds = 0;  ///< For all of an attempt; 0 for no limit.

  /// For messages; it has no secrets.
  [[nodiscard]] std::string name() const;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::string body;                            ///< Unless a `Receiver` took it.

  /// Empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
  /// Of the whole file that the reply is of, or is about; 0 if it does not tell.
  [[nodiscard]] std::uint64_t file_size() const;
  [[nodiscard]] bool is_success() const { return status / 100 == 2; }
};

/// Takes the body of a successful reply as it comes.
struct Receiver {
  std::function<void(const Response&)> begin;
  std::function<void(std::string_view)> take;
};

/// An attempt that ended in a way that another might not.
class Interrupted : public Unreachable {
 public:
  Interrupted(const Request& request, const std::string& cause, double seconds_to_wait = 0)
      : Unreachable("{}: {}", request.name(), cause), retry_after(seconds_to_wait) {}

  double retry_after;  ///< What the server asked for.
};

/// Nothing answers at the address. That is worth waiting for only if something did before.
class NoConnection : public Interrupted {
 public:
  using Interrupted::Interrupted;
};

/// One request and its reply, whatever the status. A redirect's `location` is made absolute.
/// CMake picks http_curl.cpp or http_absent.cpp.
Response transfer(const Request& request, const Receiver* receiver);

/// Throws `Interrupted` for a 408, a 429 or a 5xx.
void throw_if_passing(const Request& request, const Response& response);

/// The file of certificates that the environment names, if any.
std::string certificate_bundle(bool is_for_aws);

/// One attempt. A passing fault is `Interrupted`; other statuses are returned.
Response attempt(const Request& request, const Receiver* receiver = nullptr);

/// Runs `work` again while it is `Interrupted`, after growing pauses. If `progress` has passed its
/// highest value so far, the count of retries starts again.
void persevere(const Patience& patience, const std::function<void()>& work,
               const std::function<std::uint64_t()>& progress = {});

/// `attempt`, with retries.
Response send(const Request& request);

/// Like `send` with HEAD, but it stops at a redirect to another origin, which it returns.
Response head(Request request);

}  // namespace nlptrain::remote::http
