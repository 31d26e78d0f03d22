#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace nlptrain::io {

/// What a file's content should hash to.
struct Checksum {
  enum class Kind : std::uint8_t { kNone, kSha256, kSha1, kGitBlob };

  Kind kind = Kind::kNone;
  std::string hex;  ///< In lower case.

  /// The hub names a large file by its SHA-256, and another by the hash that Git gives it.
  static Checksum from_hub(const std::string& etag);

  /// Empty if the file matches; else a sentence that gives both hashes.
  [[nodiscard]] std::string mismatch(const std::filesystem::path& file) const;
};

/// In hexadecimal. CMake picks sha_openssl.cpp or sha_absent.cpp to define it.
std::string checksum_of(Checksum::Kind kind, const std::filesystem::path& file);
std::string sha256_of(const std::filesystem::path& file);

/// False in a build without OpenSSL, where the hashes above are an InputError.
bool can_check_sums();

}  // namespace nlptrain::io
