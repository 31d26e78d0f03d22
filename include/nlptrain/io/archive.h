#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace nlptrain::io {

/// Whether the name ends in `.zip`, `.tgz`, or `.tar` with or without a compressor's ending.
bool is_archive_name(std::string_view name);

/// Unpacks a zip or tar file into an existing folder. A member that would lead outside it, a
/// symbolic link, a device, damage and absurd expansion are InputErrors that start with `name`.
void unpack_archive(const std::filesystem::path& file, const std::filesystem::path& folder,
                    const std::string& name);

/// Writes a zip of these files, by their names in it. Equal files give equal bytes.
void write_zip(const std::filesystem::path& zip,
               const std::map<std::string, std::filesystem::path>& members);

}  // namespace nlptrain::io
