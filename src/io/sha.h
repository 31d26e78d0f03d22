#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace nlptrain::io {

enum class Sha : std::uint8_t { k1, k256 };

/// Of `prefix` and then the file, in hexadecimal. CMake picks sha_openssl.cpp or sha_absent.cpp.
std::string sha_of(Sha algorithm, std::string_view prefix, const std::filesystem::path& file);

}  // namespace nlptrain::io
