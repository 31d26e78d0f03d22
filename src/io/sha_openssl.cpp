#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/io/checksum.h"

namespace nlptrain::io {

bool can_check_sums() {
  return true;
}

std::string checksum_of(Checksum::Kind kind, const std::filesystem::path& file) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  const EVP_MD* algorithm = kind == Checksum::Kind::kSha256 ? EVP_sha256() : EVP_sha1();
  if (EVP_DigestInit_ex(context.get(), algorithm, nullptr) != 1)
    throw Error("{}: OpenSSL does not offer the hash of its checksum", file.string());
  const auto add = [&](std::string_view bytes) {
    EVP_DigestUpdate(context.get(), bytes.data(), bytes.size());
  };
  if (kind == Checksum::Kind::kGitBlob) add(fmt::format("blob {}{}", fs::file_size(file), '\0'));
  InputFile(file).for_each_block(add);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(context.get(), digest.data(), &length);
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(length), ""));
}

}  // namespace nlptrain::io
