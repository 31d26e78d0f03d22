#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nlptrain/core/error.h"

/// Requests that follow redirects and outlast passing faults.
namespace nlptrain::remote::http {

/// The server could not be reached, or kept failing.
class Unreachable : public Error {
 public:
  using Error::Error;
};

struct Patience {
  std::int64_t stall_seconds = 60;  ///< Without a byte, after which an attempt has failed.
  std::int64_t retries = 4;         ///< In a row that get no further.
};

struct AwsSigning {
  std::string region;
  std::string key_id;
  std::string secret;
  std::string session_token;
};

/// The token and the signature go to the origin of `url` only, never after a redirect to another.
struct Request {
  std::string url;
  std::string bearer_token;
  std::optional<AwsSigning> signing;
  Patience patience;
  std::string label;  ///< For messages, in the place of the URL.
  std::string method = "GET";
  std::vector<std::string> headers;
  std::string_view body;

  /// For messages; it has no secrets.
  [[nodiscard]] std::string name() const;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::string body;                            ///< Unless a `Receiver` took it.

  /// Empty if there is none.
  [[nodiscard]] std::string header(const std::string& name) const;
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

/// One attempt. A 429, a 5xx or a broken connection is `Interrupted`; other statuses are returned.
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
