#include "nlptrain/io/checksum.h"

#include <fmt/format.h>

namespace nlptrain::io {

Checksum Checksum::from_hub(const std::string& etag) {
  constexpr std::size_t kSha256Digits = 64;
  constexpr std::size_t kSha1Digits = 40;
  if (etag.size() == kSha256Digits) return {Kind::kSha256, etag};
  return etag.size() == kSha1Digits ? Checksum{Kind::kGitBlob, etag} : Checksum{};
}

std::string Checksum::mismatch(const std::filesystem::path& file) const {
  if (kind == Kind::kNone) return "";
  const std::string actual = checksum_of(kind, file);
  if (actual == hex) return "";
  return fmt::format("its {} checksum is {}, but should be {}",
                     kind == Kind::kSha256 ? "SHA-256" : "SHA-1", actual, hex);
}

std::string sha256_of(const std::filesystem::path& file) {
  return checksum_of(Checksum::Kind::kSha256, file);
}

}  // namespace nlptrain::io
