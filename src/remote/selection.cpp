#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "nlptrain/io/paths.h"
#include "store.h"

namespace nlptrain::remote {
namespace {

// As with local files, a glob that matches a folder stands for all that it holds.
bool matches(const std::string& glob, const std::string& name) {
  const bool is_hidden = name.starts_with('.') || name.find("/.") != std::string::npos;
  const std::string pattern = glob.ends_with('/') ? glob + "*" : glob;
  return !is_hidden && (glob.empty() || ::fnmatch(pattern.c_str(), name.c_str(),
                                                  FNM_PATHNAME | FNM_LEADING_DIR) == 0);
}

std::vector<RemoteFile> guess_files(Store& store, const Wanted& wanted) {
  std::vector<RemoteFile> files;
  for (const std::string& name : wanted.guesses) {
    if (auto file = store.find(name); file && !file->is_web_page) files.push_back(std::move(*file));
  }
  return files;
}

void keep_wanted(const Address& address, const Wanted& wanted, std::vector<RemoteFile>& files) {
  std::vector<std::string> names;
  for (const RemoteFile& file : files) {
    if (!io::stays_inside(file.name))
      throw InputError("{}: the file {:?} points outside the folder", address.name(), file.name);
    if (matches(address.inner, file.name)) names.push_back(file.name);
  }
  if (wanted.select && address.inner.empty()) names = wanted.select(names);
  const std::set<std::string> kept(names.begin(), names.end());
  std::erase_if(files, [&](const RemoteFile& file) { return !kept.contains(file.name); });
  if (!files.empty()) return;
  const std::string kind = wanted.select ? "files of " + wanted.tag : "files";
  throw InputError("{}: the folder has no {}", address.name(),
                   address.inner.empty() ? kind : address.inner);
}

}  // namespace

std::vector<RemoteFile> select_files(Store& store, const Address& address, const Wanted& wanted) {
  const bool may_be_file = address.is_archive || address.inner.empty();
  const std::optional<RemoteFile> file = may_be_file ? store.find("") : std::nullopt;
  // A page may be the index of a folder.
  if (file && (!file->is_web_page || address.is_archive)) return {*file};

  std::optional<std::vector<RemoteFile>> listed = store.list();
  std::vector<RemoteFile> files;
  if (!address.is_archive) files = listed ? std::move(*listed) : guess_files(store, wanted);
  if (files.empty() && file) return {*file};
  if (files.empty()) throw InputError("{}: {}", address.name(), store.absence());
  if (address.has_checksum())
    throw InputError("{}: it is a folder; a checksum is for one file or an archive",
                     address.name());
  keep_wanted(address, wanted, files);
  std::ranges::sort(files, {}, &RemoteFile::name);
  return files;
}

}  // namespace nlptrain::remote
