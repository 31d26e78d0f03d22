#pragma once

#include <array>
#include <functional>
#include <vector>

#include "aligned_text.h"
#include "flat_table.h"
#include "pattern.h"

namespace nlptrain::text {

/// Finds added tokens in a text: the leftmost first, and of those the longest.
class AddedTokenFinder {
 public:
  struct Entry {
    std::string spelling;  ///< What to look for.
    const AddedToken* token = nullptr;
    TokenId id = 0;
  };
  /// Is given a token's id and text, or no id and the text between two. Returns false to stop.
  using Visit = std::function<bool(std::optional<TokenId>, const AlignedText&)>;

  explicit AddedTokenFinder(std::vector<Entry> entries);

  /// Returns false if `visit` did. No part is empty.
  [[nodiscard]] bool partition(const AlignedText& aligned, bool with_special,
                               const Visit& visit) const;

 private:
  [[nodiscard]] const Entry* longest_at(std::string_view text, bool with_special) const;
  [[nodiscard]] bool touches_word(std::string_view text, Span match) const;

  std::vector<Entry> entries_;
  // A trie, whose root is node 0.
  FlatTable<std::uint64_t, std::uint32_t> children_;  // By node and byte.
  std::vector<const Entry*> ending_at_;               // By node.
  std::array<bool, 256> starts_token_{};              // By byte.
  SharedPattern word_character_;
};

}  // namespace nlptrain::text
