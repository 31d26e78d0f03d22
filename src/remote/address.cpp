#include "address.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/archive.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::remote {
namespace {

// Removes the checksum from the end of `text`. Any other `#` is part of a name.
io::Checksum cut_checksum(std::string& text) {
  const std::size_t mark = text.rfind('#');
  if (mark == std::string::npos) return {};
  const std::string fragment = ascii_lowercase(text.substr(mark + 1));
  if (!fragment.starts_with("sha") && !fragment.starts_with("md5")) return {};
  const auto parts = split(fragment, "=");
  if (parts.size() != 2) return {};
  const bool is_sha256 = parts[0] == "sha256";
  const bool is_hex = parts[1].find_first_not_of("0123456789abcdef") == std::string_view::npos;
  if ((!is_sha256 && parts[0] != "sha1") || !is_hex || parts[1].size() != (is_sha256 ? 64 : 40)) {
    throw InputError("#{}: expected #sha256= and 64 hexadecimal digits, or #sha1= and 40",
                     utf8_prefix(fragment, 150));
  }
  text.resize(mark);
  return {is_sha256 ? io::Checksum::Kind::kSha256 : io::Checksum::Kind::kSha1,
          std::string(parts[1])};
}

// Cuts the location's path after an archive, or before a glob.
void cut_inner(Address& address) {
  std::string& path = address.location.path;
  const bool can_list = address.is_remote() && !address.location.is_http();
  std::error_code ignored;
  for (std::size_t begin = 0; begin < path.size();) {
    const std::size_t end = std::min(path.find('/', begin), path.size());
    const std::string_view part = std::string_view(path).substr(begin, end - begin);
    if (can_list && io::is_glob(part)) {
      address.inner = path.substr(begin);
      path.resize(begin);
      return;
    }
    if (io::is_archive_name(part) &&
        (address.is_remote() || fs::is_regular_file(path.substr(0, end), ignored))) {
      address.is_archive = true;
      address.inner = path.substr(std::min(end + 1, path.size()));
      path.resize(end);
      return;
    }
    begin = end + 1;
  }
}

}  // namespace

Address Address::parse(const std::string& text) {
  std::string rest = text;
  std::error_code ignored;
  Address address;
  if (!fs::exists(text, ignored)) address.checksum = cut_checksum(rest);
  Url& url = address.location = Url::parse(rest);
  if (!url.is_http() && !url.fragment.empty()) url.path += "#" + url.fragment;
  url.fragment.clear();
  if (address.is_remote() && url.host.empty())
    throw InputError("{}: the address is incomplete", address.name());
  cut_inner(address);
  if (url.is_http()) address.inner = percent_decode(address.inner);
  if (!io::stays_inside(address.inner))
    throw InputError("{}: {} points outside it", address.name(), address.inner);
  return address;
}

std::string Address::name() const {
  return without_secrets(location.text());
}

std::string Address::file_name() const {
  constexpr std::size_t kLongest = 200;
  std::string_view path = location.path;
  while (path.ends_with('/')) path.remove_suffix(1);
  std::string last(split(path, "/").back());
  if (location.is_http()) last = replace_all(percent_decode(last), "/", "_");
  if (last.size() > kLongest) last = "file" + io::format_of(last).substr(0, kLongest);
  return last.empty() || last == "." || !io::stays_inside(last) ? "files" : last;
}

}  // namespace nlptrain::remote
