#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace nlptrain::text {

/// A hash table in one array. Look-ups are most of tokenising, and std::unordered_map spends a
/// division and two cache misses on each.
template <class Key, class Value>
class FlatTable {
 public:
  /// It must never be given more than `capacity` keys.
  explicit FlatTable(std::size_t capacity) {
    while (std::size_t{1} << bits_ <= capacity + capacity / 2) ++bits_;
    slots_.resize(std::size_t{1} << bits_);
    tags_.resize(slots_.size());
  }

  void set(const Key& key, const Value& value) {
    const auto [place, tag] = locate(key);
    tags_[place] = tag;
    slots_[place] = {key, value};
  }

  /// Null if the key is absent.
  [[nodiscard]] const Value* find(const Key& key) const {
    const std::size_t place = locate(key).first;
    return tags_[place] == 0 ? nullptr : &slots_[place].second;
  }

 private:
  // The key's slot, or the free one that it would take, and its tag.
  [[nodiscard]] std::pair<std::size_t, std::uint8_t> locate(const Key& key) const {
    // Fibonacci hashing, because the standard hash of an integer is the integer.
    const std::uint64_t hash = std::hash<Key>()(key) * std::uint64_t{0x9e3779b97f4a7c15};
    const auto tag = static_cast<std::uint8_t>(hash >> 24U | 1U);
    std::size_t place = hash >> (64 - bits_);
    while (tags_[place] != 0 && (tags_[place] != tag || slots_[place].first != key))
      place = (place + 1) & (tags_.size() - 1);
    return {place, tag};
  }

  unsigned bits_ = 1;
  std::vector<std::uint8_t> tags_;  // Some bits of each key's hash, so that a miss reads no slot.
  std::vector<std::pair<Key, Value>> slots_;
};

}  // namespace nlptrain::text
