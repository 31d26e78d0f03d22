#include "nlptrain/data/windows.h"

#include <algorithm>

#include "nlptrain/core/parallel.h"

namespace nlptrain::data {

std::int64_t Windows::count() const {
  if (tokens <= 0) return 0;
  return 1 + divide_rounding_up(std::max<std::int64_t>(tokens - length, 0), stride);
}

Window Windows::at(std::int64_t index) const {
  const std::int64_t begin = index * stride;
  return {begin, index == 0 ? 0 : begin - stride + length, std::min(tokens, begin + length)};
}

}  // namespace nlptrain::data
