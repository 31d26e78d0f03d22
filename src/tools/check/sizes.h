#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace nlptrain::check {

inline std::string size_of(std::int64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  return amount < 0x1p30 ? fmt::format("{:.1f} MiB", amount / 0x1p20)
                         : fmt::format("{:.2f} GiB", amount / 0x1p30);
}

}  // namespace nlptrain::check
