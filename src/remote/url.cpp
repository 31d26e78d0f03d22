#include "nlptrain/remote/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <functional>
#include <optional>

#include "nlptrain/core/strings.h"

namespace nlptrain::remote {
namespace {

bool is_secret(const std::string& name) {
  constexpr std::array kSigns{"token", "sig", "key", "secret", "pass", "pwd", "auth", "credential"};
  return std::ranges::any_of(
      kSigns, [&](const char* sign) { return name.find(sign) != std::string::npos; });
}

// Only those of the large stores. Elsewhere a `token` or a `key` may be what names the file.
bool belongs_to_signature(const std::string& name) {
  constexpr std::array kNames{"signature", "expires", "policy", "awsaccesskeyid", "key-pair-id"};
  return name.starts_with("x-amz-") || name.starts_with("x-goog-") ||
         std::ranges::count(kNames, name) > 0;
}

using Rewrite =
    std::function<std::optional<std::string>(const std::string& name, std::string_view parameter)>;

std::string without_user(std::string_view text, const Rewrite& rewrite) {
  Url url = Url::parse(text);
  if (url.scheme.empty()) return std::string(text);
  url.user.clear();
  std::vector<std::string> kept;
  for (const std::string_view parameter : split(url.query, "&")) {
    if (auto one = rewrite(ascii_lowercase(split(parameter, "=").front()), parameter))
      kept.push_back(std::move(*one));
  }
  url.query = join(kept, "&");
  return url.text();
}

}  // namespace

Url Url::parse(std::string_view text) {
  const std::size_t mark = text.find("://");
  if (mark == 0 || mark == std::string_view::npos ||
      !std::ranges::all_of(text.substr(0, mark), is_ascii_alphanumeric))
    return {.path = std::string(text)};
  Url url{.scheme = ascii_lowercase(text.substr(0, mark))};
  text.remove_prefix(mark + 3);
  const std::size_t hash = std::min(text.find('#'), text.size());
  url.fragment = text.substr(std::min(hash + 1, text.size()));
  text = text.substr(0, hash);
  // An AWS secret that was pasted before the bucket may have slashes, and no bucket has a colon.
  const bool has_pasted_key = url.scheme == "s3" && text.find(':') < text.find('/');
  const std::size_t user_end = has_pasted_key ? std::min(text.find('@'), text.size()) : 0;
  // People write spaces, globs and bare percent signs. Escaped, any text is a valid reference.
  const std::string escaped = "//" + percent_encode(text.substr(0, user_end)) +
                              percent_encode(text.substr(user_end), url.is_http() ? "/?" : "/");
  const boost::urls::url_view parts = boost::urls::parse_relative_ref(escaped).value();
  url.host = percent_decode(parts.encoded_authority());
  url.path = percent_decode(parts.encoded_path());
  url.query = percent_decode(parts.encoded_query());
  if (const std::size_t at = url.host.rfind('@'); at != std::string::npos) {
    url.user = url.host.substr(0, at);
    url.host.erase(0, at + 1);
  }
  return url;
}

std::string Url::text() const {
  if (scheme.empty()) return path;
  return fmt::format("{}://{}{}{}{}{}{}{}{}", scheme, user, user.empty() ? "" : "@", host, path,
                     query.empty() ? "" : "?", query, fragment.empty() ? "" : "#", fragment);
}

std::string without_secrets(std::string_view text) {
  return without_user(text, [](const std::string& name, std::string_view parameter) {
    if (!is_secret(name) || parameter.size() == name.size()) return std::string(parameter);
    return fmt::format("{}={}", parameter.substr(0, name.size()), kRedacted);
  });
}

Json without_any_secrets(Json value) {
  if (value.is_string()) return without_secrets(value.get_ref<const std::string&>());
  if (value.is_structured()) {
    for (Json& inner : value) inner = without_any_secrets(std::move(inner));
  }
  return value;
}

std::string without_signature(std::string_view text) {
  return without_user(text, [](const std::string& name, std::string_view parameter) {
    return belongs_to_signature(name) ? std::nullopt : std::optional(std::string(parameter));
  });
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  const boost::urls::grammar::lut_chars also(std::string(kept).c_str());
  return boost::urls::encode(text, boost::urls::unreserved_chars + also);
}

std::string percent_decode(std::string_view text) {
  const auto escaped = boost::urls::make_pct_string_view(text);
  return escaped ? escaped->decode() : std::string(text);
}

}  // namespace nlptrain::remote
