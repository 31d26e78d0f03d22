#pragma once

#include <string>
#include <string_view>

#include "nlptrain/core/json.h"

namespace nlptrain::remote {

/// `scheme://user@host/path?query#fragment`, each part as it was written and without its mark.
struct Url {
  std::string scheme;  ///< In lower case. If empty, the text is no URL, and is all in `path`.
  std::string user;    ///< With any password.
  std::string host;    ///< With any port.
  std::string path;    ///< With its first slash.
  std::string query;   ///< Only HTTP has one; elsewhere `?` is a wildcard.
  std::string fragment;

  static Url parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_http() const { return scheme == "http" || scheme == "https"; }
};

/// What stands for a secret in a query.
inline constexpr std::string_view kRedacted = "REDACTED";

/// The text, and if it is a URL without its user and password or secrets in its query.
std::string without_secrets(std::string_view text);
/// Likewise for every text in the value.
Json without_any_secrets(Json value);

/// The URL without what only proves who is asking, and changes when it is signed again.
std::string without_signature(std::string_view text);

/// Escapes all but letters, digits, `-._~` and the characters of `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
/// Text with a `%` that starts no escape is taken to be unescaped.
std::string percent_decode(std::string_view text);

}  // namespace nlptrain::remote
