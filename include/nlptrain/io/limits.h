#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "nlptrain/core/error.h"

/// Bounds on input, far above real use. docs/data.md states them.
namespace nlptrain::io {

/// Of a line, of a table's row, and of an object in a JSON array.
constexpr std::size_t kLongestRecordBytes = std::size_t{256} << 20U;
constexpr std::size_t kLongestHeaderBytes = std::size_t{1} << 20U;
constexpr std::size_t kMostColumns = 10'000;
/// Of a file that is read whole, as a config is.
constexpr std::size_t kLongestDocumentBytes = std::size_t{16} << 20U;

inline void require_plausible_expansion(const std::string& name, std::uint64_t packed_bytes,
                                        std::uint64_t unpacked_bytes) {
  // Text shrinks about 3 times, and a table of repeats perhaps 30.
  constexpr std::uint64_t kLargestExpansion = 200;
  constexpr std::uint64_t kAlwaysAllowed = std::uint64_t{256} << 20U;
  if (unpacked_bytes <= std::max(kAlwaysAllowed, kLargestExpansion * packed_bytes)) return;
  throw InputError("{}: it unpacks to over {} times its size; if that is right, unpack it first",
                   name, kLargestExpansion);
}

}  // namespace nlptrain::io
