#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace nlptrain::io {

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// The files that a file name, a folder or a glob stands for, sorted by name. A folder gives its
/// files, at any depth, that have one of `extensions`; others are counted in a warning. Finding
/// nothing is an InputError. `-` stands for itself.
std::vector<std::filesystem::path> expand_path(const std::string& pattern,
                                               const std::vector<std::string>& extensions);

}  // namespace nlptrain::io
