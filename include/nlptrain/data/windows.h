#pragma once

#include <cstdint>

namespace nlptrain::data {

/// Tokens [begin, end) of a stream, of which those from `first_new` on are in no earlier window.
struct Window {
  std::int64_t begin = 0;
  std::int64_t first_new = 0;
  std::int64_t end = 0;
};

/// Covers a stream with windows of `length`, each `stride` after the last. The last one may be
/// short, so every token is new in exactly one.
struct Windows {
  std::int64_t tokens = 0;
  std::int64_t length = 1;
  std::int64_t stride = 1;  ///< At most `length`.

  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] Window at(std::int64_t index) const;
};

}  // namespace nlptrain::data
