#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace nlptrain::remote {

struct Config {
  std::filesystem::path cache;
  /// The user's own caches, which hold their text. One that they name may be meant to be shared.
  std::vector<std::filesystem::path> private_folders;
  bool offline = false;
  bool refresh = false;                 ///< Download again what the cache has.
  std::optional<std::int64_t> timeout;  ///< Seconds without a byte.
  std::optional<std::int64_t> retries;
  std::string datasets;  ///< The file of named data sets; empty for the shipped one.
};

}  // namespace nlptrain::remote
