#include "nlptrain/io/paths.h"

#include <glob.h>

#include <algorithm>
#include <memory>

#include <fnmatch.h>
#include <array>
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::io {
namespace {

std::vector<fs::path> matches_of(const std::string& pattern) {
  std::error_code ignored;
  if (pattern == "-" || fs::exists(pattern, ignored)) return {pattern};
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&matches, ::globfree);
  if (::glob(pattern.c_str(), GLOB_TILDE, nullptr, &matches) != 0) return {};
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

std::vector<fs::path> visible_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  return files;
}

// Such a file comes with data, and is none.
bool is_paperwork(const fs::path& file) {
  constexpr std::array kNames{"readme",     "license", "licence", "copying", "notice",  "citation",
                              "sha256sums", "md5sums", "thumbs",  "desktop", "_success"};
  return std::ranges::count(kNames, ascii_lowercase(file.stem().native())) > 0;
}

void add_folder(const fs::path& folder, const Kinds& kinds, std::vector<fs::path>& files) {
  const std::size_t before = files.size();
  std::vector<fs::path> others;
  for (const fs::path& file : visible_files_in(folder)) {
    if (std::ranges::count(kinds.read, format_of(file)) > 0) {
      files.push_back(file);
    } else if (!is_paperwork(file) && std::ranges::count(kinds.passed_over, format_of(file)) == 0) {
      others.push_back(file);
    }
  }
  if (files.size() == before)
    throw InputError("{}: the folder has no file ending in {}", folder.string(),
                     join(kinds.read, ", "));
  if (others.empty()) return;
  throw InputError(
      "{}: {} file(s), such as {}, are in no format that is read from a folder; move them, or name "
      "the data by a glob, such as {}",
      folder.string(), others.size(), std::ranges::min(others).lexically_relative(folder).string(),
      (files.back().parent_path() / "*").string() + files.back().extension().string());
}

}  // namespace

std::string extension_of(const std::filesystem::path& path) {
  return ascii_lowercase(path.extension().native());
}

bool has_compressed_name(const std::filesystem::path& path) {
  constexpr std::array kExtensions{".gz", ".zst", ".xz", ".bz2"};
  return std::ranges::count(kExtensions, extension_of(path)) > 0;
}

std::string format_of(const std::filesystem::path& path) {
  return extension_of(has_compressed_name(path) ? path.stem() : path);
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

std::vector<std::filesystem::path> files_named_by(const std::string& pattern) {
  std::vector<fs::path> files;
  try {
    for (const fs::path& match : matches_of(pattern)) {
      std::ranges::move(fs::is_directory(match) ? visible_files_in(match) : std::vector{match},
                        std::back_inserter(files));
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError("{}: {}", pattern, error.code().message());
  }
  return files;
}

bool would_take_in(const std::string& pattern, const std::filesystem::path& file) {
  std::error_code ignored;
  const fs::path target = fs::weakly_canonical(fs::absolute(file), ignored);
  fs::path fixed;
  fs::path wild;
  const bool is_literal = fs::exists(pattern, ignored);
  for (const fs::path& part : fs::path(pattern))
    (wild.empty() && (is_literal || !is_glob(part.native())) ? fixed : wild) /= part;
  const fs::path start = fs::weakly_canonical(fs::absolute(fixed.empty() ? "." : fixed), ignored);
  const std::string below = target.lexically_relative(start);
  if (below.starts_with('.') || below.find("/.") != std::string::npos) return below == ".";
  const std::string glob = wild.has_filename() ? wild : wild / "*";
  return ::fnmatch(glob.c_str(), below.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

std::vector<std::filesystem::path> expand_path(const std::string& pattern, const Kinds& kinds) {
  const std::vector<fs::path> matches = matches_of(pattern);
  if (matches.empty()) throw InputError("{}: no such file or folder", pattern);
  std::vector<fs::path> files;
  try {
    for (const fs::path& match : matches) {
      if (fs::is_directory(match)) {
        add_folder(match, kinds, files);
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
