#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace nlptrain::io {

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// `.gz`, `.zst`, `.xz` or `.bz2`.
bool has_compressed_name(const std::filesystem::path& path);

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

/// All files that a file name, a folder or a glob stands for, if any, whatever their formats.
std::vector<std::filesystem::path> files_named_by(const std::string& pattern);

/// Whether the pattern would stand for this file too, once it is there.
bool would_take_in(const std::string& pattern, const std::filesystem::path& file);

/// The extensions that a folder of data may hold.
struct Kinds {
  std::vector<std::string> read;
  std::vector<std::string> passed_over;
};

/// The files that a file name, a folder or a glob stands for, sorted by name. A folder gives its
/// files at any depth. One of another kind there, a README or the like aside, is an InputError, and
/// so is finding nothing. `-` stands for itself.
std::vector<std::filesystem::path> expand_path(const std::string& pattern, const Kinds& kinds);

}  // namespace nlptrain::io
