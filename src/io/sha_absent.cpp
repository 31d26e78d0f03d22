#include "nlptrain/core/error.h"
#include "nlptrain/io/checksum.h"

namespace nlptrain::io {

bool can_check_sums() {
  return false;
}

std::string checksum_of(Checksum::Kind /*kind*/, const std::filesystem::path& file) {
  throw InputError("{}: this build has no SHA checksums (NLPTRAIN_WITH_DOWNLOADS is off)",
                   file.string());
}

}  // namespace nlptrain::io
