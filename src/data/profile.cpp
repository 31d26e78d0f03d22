#include "nlptrain/data/profile.h"

#include <algorithm>
#include <string_view>

namespace nlptrain::data {

Json profile_lengths(std::int64_t count, const std::function<std::int64_t(std::int64_t)>& length) {
  std::vector<std::int64_t> lengths(count);
  for (std::int64_t example = 0; example < count; ++example) lengths[example] = length(example);
  std::ranges::sort(lengths);
  return {{"median", lengths[(count - 1) / 2]},
          {"p95", lengths[(95 * count + 99) / 100 - 1]},
          {"longest", lengths.back()}};
}

std::uint64_t digest_of(std::span<const text::TokenId> ids) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(ids.data()), ids.size_bytes()});
}

void digest_examples(const TokenCache& examples, std::size_t column,
                     const DigestConsumer& consume) {
  constexpr std::int64_t kExamplesPerRead = 4096;
  for (std::int64_t begin = 0; begin < examples.size(); begin += kExamplesPerRead) {
    const std::int64_t end = std::min(begin + kExamplesPerRead, examples.size());
    const text::TokenIds ids = examples.tokens(column, begin, end);
    std::span rest(ids);
    for (std::int64_t example = begin; example < end; ++example) {
      const std::size_t length = examples.token_count(column, example);
      consume(digest_of(rest.first(length)));
      rest = rest.subspan(length);
    }
  }
}

}  // namespace nlptrain::data
