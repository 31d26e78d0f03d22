#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "nlptrain/core/file.h"

namespace nlptrain::io {

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

/// Where each member of an uncompressed zip file lies, so that any can be read in place. It goes
/// through the file once, to verify the checksums. Damage and compression are InputErrors.
std::map<std::string, ByteRange> zip_members(const InputFile& file);

}  // namespace nlptrain::io
