#include "nlptrain/io/paths.h"

#include <glob.h>

#include <algorithm>
#include <memory>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::io {
namespace {

std::vector<fs::path> matches_of(const std::string& pattern) {
  std::error_code ignored;
  if (pattern == "-" || fs::exists(pattern, ignored)) return {pattern};
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&matches, ::globfree);
  if (::glob(pattern.c_str(), GLOB_TILDE, nullptr, &matches) != 0)
    throw InputError("{}: no such file or folder", pattern);
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

void add_folder(const fs::path& folder, const std::vector<std::string>& extensions,
                std::vector<fs::path>& files) {
  const std::size_t before = files.size();
  std::vector<fs::path> others;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      const bool known = std::ranges::count(extensions, format_of(entry->path())) > 0;
      (known ? files : others).push_back(entry->path());
    }
  }
  if (files.size() == before)
    throw InputError("{}: the folder has no file ending in {}", folder.string(),
                     join(extensions, ", "));
  if (!others.empty()) {
    log::warn("{}: left out {} file(s) of unknown kinds, such as {}", folder.string(),
              others.size(), others.front().filename().string());
  }
}

}  // namespace

std::string extension_of(const std::filesystem::path& path) {
  return ascii_lowercase(path.extension().native());
}

std::string format_of(const std::filesystem::path& path) {
  return extension_of(extension_of(path) == ".gz" ? path.stem() : path);
}

bool is_glob(std::string_view text) {
  return text.find_first_of("*?[") != std::string_view::npos;
}

std::string escape_glob(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || is_glob({&c, 1})) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

bool stays_inside(std::string_view path) {
  // Windows's tools write and heed backslashes.
  const std::string plain = replace_all(path, "\\", "/");
  return !plain.starts_with('/') && plain.find('\0') == std::string::npos &&
         std::ranges::count(split(plain, "/"), "..") == 0;
}

std::vector<std::string> files_below(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::filesystem::path> expand_path(const std::string& pattern,
                                               const std::vector<std::string>& extensions) {
  std::vector<fs::path> files;
  try {
    for (const fs::path& match : matches_of(pattern)) {
      if (fs::is_directory(match)) {
        add_folder(match, extensions, files);
      } else {
        files.push_back(match);
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError("{}: {}", pattern, error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace nlptrain::io
