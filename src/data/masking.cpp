#include "nlptrain/data/masking.h"

#include <algorithm>
#include <cmath>

namespace nlptrain::data {

Masking::Masking(const text::Tokenizer& tokenizer, text::TokenId mask, double rate)
    : tokenizer_(tokenizer), mask_(mask), rate_(rate) {
  for (text::TokenId id = 0; id < tokenizer.size(); ++id) {
    if (!tokenizer.is_special(id)) ordinary_.push_back(id);
  }
}

std::int64_t Masking::count(const text::TokenIds& ids) const {
  const std::int64_t eligible =
      std::ranges::count_if(ids, [&](text::TokenId id) { return !tokenizer_.is_special(id); });
  return std::min(eligible,
                  std::max<std::int64_t>(std::llround(rate_ * static_cast<double>(eligible)), 1));
}

std::vector<HiddenToken> Masking::apply(text::TokenIds& ids, RandomKey key) const {
  std::vector<HiddenToken> chosen;
  for (std::int64_t position = 0; position < std::ssize(ids); ++position) {
    if (!tokenizer_.is_special(ids[position])) chosen.push_back({position, ids[position]});
  }
  std::ranges::sort(chosen, {},
                    [&](const HiddenToken& token) { return key.with(token.position).bits(); });
  chosen.resize(count(ids));
  std::ranges::sort(chosen, {}, &HiddenToken::position);

  for (const HiddenToken& token : chosen) {
    const RandomKey own = key.with(token.position);
    const std::uint64_t tenth = own.with("fate").below(10);
    if (tenth < 8) ids[token.position] = mask_;
    if (tenth == 8) ids[token.position] = ordinary_[own.with("token").below(ordinary_.size())];
  }
  return chosen;
}

}  // namespace nlptrain::data
