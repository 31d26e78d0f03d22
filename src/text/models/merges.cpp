#include "merges.h"

#include <algorithm>

namespace nlptrain::text {
namespace {

// Keys sort by `first`, then by `second`.
std::uint64_t key_of(std::int32_t first, std::int32_t second) {
  return static_cast<std::uint64_t>(first) << 32U | static_cast<std::uint32_t>(second);
}

}  // namespace

Merges::Merges(const ModelDefinition& model, const Vocabulary& vocabulary)
    : rules_(model.merges.size()) {
  const std::string& prefix = model.continuation_prefix;
  for (std::int32_t rank = 0; const auto& [left, right] : model.merges) {
    const auto left_id = vocabulary.find(left);
    const auto right_id = vocabulary.find(right);
    const auto merged = vocabulary.find(left + right.substr(std::min(prefix.size(), right.size())));
    if (!left_id || !right_id || !merged) {
      throw InputError("the merge of {} and {} needs a token that is not in the vocabulary",
                       to_line(left), to_line(right));
    }
    rules_.set(key_of(*left_id, *right_id), {rank++, *merged});
  }
}

// The word is a linked list, and its pairs wait in a heap by rank and position. A pair that a merge
// destroys stays in the heap, and is recognised when it comes out.
void Merges::apply(Symbols& word) const {
  struct Link {
    std::int32_t previous = 0;
    std::int32_t next = 0;
    const Rule* rule = nullptr;  // For this symbol and the next.
  };
  if (word.size() < 2) return;
  const auto end = static_cast<std::int32_t>(word.size());
  boost::container::small_vector<Link, 32> links(end);
  boost::container::small_vector<std::uint64_t, 64> waiting;
  const auto offer = [&](std::int32_t at) {
    Link& link = links[at];
    link.rule = link.next < end ? rules_.find(key_of(word[at].id, word[link.next].id)) : nullptr;
    if (link.rule == nullptr) return;
    waiting.push_back(key_of(link.rule->rank, at));
    std::push_heap(waiting.data(), waiting.data() + waiting.size(), std::greater{});
  };
  for (std::int32_t at = 0; at < end; ++at) {
    links[at] = {at - 1, at + 1};
    offer(at);
  }
  while (!waiting.empty()) {
    std::pop_heap(waiting.data(), waiting.data() + waiting.size(), std::greater{});
    const std::uint64_t key = waiting.back();
    waiting.pop_back();
    const auto at = static_cast<std::int32_t>(key);
    Link& link = links[at];
    if (link.rule == nullptr || key_of(link.rule->rank, at) != key) continue;
    word[at] = {link.rule->merged, word[at].bytes + word[link.next].bytes};
    links[link.next].rule = nullptr;
    link.next = links[link.next].next;
    if (link.next < end) links[link.next].previous = at;
    if (link.previous >= 0) offer(link.previous);
    offer(at);
  }
  std::size_t kept = 0;
  for (std::int32_t at = 0; at < end; at = links[at].next) word[kept++] = word[at];
  word.resize(kept);
}

}  // namespace nlptrain::text
