#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace nlptrain::io {

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Like `extension_of`, but of the content: `.csv` for `a.csv.gz`.
std::string format_of(const std::filesystem::path& path);

/// Whether the text has any of a glob's wildcards.
bool is_glob(std::string_view text);
/// The glob that matches just this text.
std::string escape_glob(std::string_view text);

/// Whether a path from an archive or a server stays below the folder that it is joined to.
bool stays_inside(std::string_view path);

/// The files at any depth of a folder, relative to it and sorted. Links to files count.
std::vector<std::string> files_below(const std::filesystem::path& folder);

/// The files that a file name, a folder or a glob stands for, sorted by name. A folder gives its
/// files, at any depth, whose format is among `extensions`; others are counted in a warning.
/// Finding nothing is an InputError. `-` stands for itself.
std::vector<std::filesystem::path> expand_path(const std::string& pattern,
                                               const std::vector<std::string>& extensions);

}  // namespace nlptrain::io
