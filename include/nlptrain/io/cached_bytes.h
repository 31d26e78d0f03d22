#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

/// A result that is slow to work out, kept in a file with checksums.
namespace nlptrain::io {

/// Nothing if the file is missing, or damaged, which is logged.
std::optional<std::string> read_cached_bytes(const std::filesystem::path& path);

/// The file appears only when whole. `bytes` must not be empty.
void write_cached_bytes(const std::filesystem::path& path, std::string_view bytes);

}  // namespace nlptrain::io
