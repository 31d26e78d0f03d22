#include "nlptrain/remote/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <optional>

#include "nlptrain/core/strings.h"

namespace nlptrain::remote {
namespace {

// Removes what follows the first `mark` from `text`, and returns it.
std::string cut_from(std::string_view& text, char mark) {
  const std::size_t place = text.find(mark);
  if (place == std::string_view::npos) return "";
  const std::string_view tail = text.substr(place + 1);
  text = text.substr(0, place);
  return std::string(tail);
}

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
  url.fragment = cut_from(text, '#');
  if (url.is_http()) url.query = cut_from(text, '?');
  std::string_view host = text.substr(0, text.find('/'));
  // An AWS secret that was pasted before the bucket may have slashes, and no bucket has a colon.
  if (url.scheme == "s3" && host.find(':') != std::string_view::npos)
    host = text.substr(0, text.find('/', text.find('@')));
  url.path = text.substr(host.size());
  if (const std::size_t at = host.rfind('@'); at != std::string_view::npos) {
    url.user = host.substr(0, at);
    host.remove_prefix(at + 1);
  }
  url.host = host;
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
  constexpr std::string_view kUnreserved = "-._~";
  std::string encoded;
  for (const char c : text) {
    if (is_ascii_alphanumeric(c) || kUnreserved.find(c) != std::string_view::npos ||
        kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 2] + 1, byte, 16).ptr == &text[i + 2] + 1;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

}  // namespace nlptrain::remote
