#include "nlptrain/text/merges.h"

#include <limits>
#include <queue>
#include <vector>

#include "nlptrain/core/error.h"

namespace nlptrain::text {
namespace {

constexpr TokenId kAbsorbed = -1;

// Keys sort by `first`, then by `second`.
std::uint64_t key_of(std::int32_t first, std::int32_t second) {
  return static_cast<std::uint64_t>(first) << 32U | static_cast<std::uint32_t>(second);
}

struct Neighbours {
  std::int32_t previous = 0;
  std::int32_t next = 0;
};

}  // namespace

void Merges::add(TokenId left, TokenId right, TokenId merged) {
  rules_[key_of(left, right)] = {next_rank_++, merged};
}

const Merges::Rule* Merges::find(TokenId left, TokenId right) const {
  const auto found = rules_.find(key_of(left, right));
  return found == rules_.end() ? nullptr : &found->second;
}

// The word is a linked list, and its pairs wait in a heap by rank and position. A pair that a merge
// destroys stays in the heap, and is recognised when it comes out.
void Merges::apply(TokenIds& word) const {
  if (word.size() < 2) return;
  if (word.size() > std::numeric_limits<std::int32_t>::max())
    throw InputError("a word of {} bytes is too long to tokenise", word.size());
  const auto end = static_cast<std::int32_t>(word.size());
  std::vector<Neighbours> links(end);
  for (std::int32_t at = 0; at < end; ++at) links[at] = {at - 1, at + 1};
  const auto rule_at = [&](std::int32_t at) {
    const bool is_pair = at >= 0 && word[at] != kAbsorbed && links[at].next < end;
    return is_pair ? find(word[at], word[links[at].next]) : nullptr;
  };

  std::vector<std::uint64_t> storage;
  storage.reserve(word.size());
  std::priority_queue waiting(std::greater{}, std::move(storage));
  const auto offer = [&](std::int32_t at) {
    if (const Rule* rule = rule_at(at)) waiting.push(key_of(rule->rank, at));
  };
  for (std::int32_t at = 0; at < end; ++at) offer(at);
  while (!waiting.empty()) {
    const std::uint64_t key = waiting.top();
    waiting.pop();
    const auto at = static_cast<std::int32_t>(key);
    const Rule* rule = rule_at(at);
    if (rule == nullptr || key_of(rule->rank, at) != key) continue;
    const std::int32_t right = links[at].next;
    word[at] = rule->merged;
    word[right] = kAbsorbed;
    links[at].next = links[right].next;
    if (links[at].next < end) links[links[at].next].previous = at;
    offer(links[at].previous);
    offer(at);
  }
  std::erase(word, kAbsorbed);
}

}  // namespace nlptrain::text
