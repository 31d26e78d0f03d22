#include "address.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"

namespace nlptrain::remote {
namespace {

constexpr int kFormatVersion = 1;

fs::path file_of(const Config& config) {
  if (!config.datasets.empty()) return config.datasets;
  return shared_files() / "datasets.json";
}

Json read_sets(const fs::path& file) {
  Json sets = blaming("download.datasets", [&] { return read_json_object(file); });
  if (sets.value("format_version", Json(kFormatVersion)) != kFormatVersion)
    throw InputError("{}: its format_version is not {}; upgrade nlptrain", file.string(),
                     kFormatVersion);
  sets.erase("format_version");
  return sets;
}

std::string names_in(const Json& entries) {
  std::vector<std::string> names;
  for (const auto& entry : entries.items()) names.push_back(entry.key());
  return join(names, ", ");
}

// A checksum or a query stays at the end.
std::string with_path(const std::string& address, const std::string& path) {
  if (path.empty()) return address;
  const std::size_t end =
      std::min(address.find_first_of(Url::parse(address).is_http() ? "?#" : "#"), address.size());
  const std::string folder = address.substr(0, end);
  return folder + (folder.ends_with('/') ? "" : "/") + path + address.substr(end);
}

}  // namespace

std::string expand_name(const std::string& text, const Config& config) {
  const Url url = Url::parse(text);
  if (url.scheme != "dataset") return text;
  const fs::path file = file_of(config);
  const Json sets = read_sets(file);
  if (!sets.contains(url.host))
    throw InputError("{}: {} has no such data set; it has: {}", text, file.string(),
                     names_in(sets));
  Json entry = sets[url.host];
  std::string part = url.path.empty() ? "" : url.path.substr(1);
  if (entry.is_object()) {
    if (!entry.contains(part)) {
      throw InputError("{}: expected dataset://{}/ and one of: {}", text, url.host,
                       names_in(entry));
    }
    entry = Json(entry[std::exchange(part, "")]);
  }
  if (!entry.is_string())
    throw InputError("{}: {}: expected an address, or one for each part", file.string(), url.host);
  return with_path(entry, part) + (url.fragment.empty() ? "" : "#" + url.fragment);
}

void refuse_bare_name(const std::string& path, const Config& config) {
  const std::string first(split(path, "/").front());
  std::error_code ignored;
  if (first.empty() || fs::exists(first, ignored) || !fs::exists(file_of(config), ignored)) return;
  const Json sets = read_sets(file_of(config));
  if (!sets.contains(first)) return;
  throw InputError("{}: no such file or folder; the data set of this name is dataset://{}{}", path,
                   first, sets[first].is_object() ? "/ and one of: " + names_in(sets[first]) : "");
}

}  // namespace nlptrain::remote
