#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "nlptrain/text/merges.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// Everything that decides a byte-level BPE tokenizer's output. Tokens are spelt as in its files,
/// with a printable character for each byte: `Ġ` is a space.
struct ByteLevelDefinition : Vocabulary {
  std::vector<std::pair<std::string, std::string>> merges;  ///< The best first.
  bool add_prefix_space = false;
};

/// The tokenizer of GPT-2 and RoBERTa.
class ByteLevelBpe final : public Tokenizer {
 public:
  explicit ByteLevelBpe(ByteLevelDefinition definition);

  [[nodiscard]] std::string decode(const TokenIds& ids) const override;
  [[nodiscard]] std::string fingerprint() const override;
  void save(const std::filesystem::path& folder, const Json& config) const override;

 private:
  void append_words(std::string_view text, std::size_t limit, TokenIds& ids) const override;

  ByteLevelDefinition definition_;
  Merges merges_;
  std::array<TokenId, 256> byte_ids_{};
  std::vector<std::string> bytes_;  // What each id stands for.
  std::size_t longest_token_ = 1;
};

/// The token of a single byte.
std::string byte_token(unsigned char byte);

}  // namespace nlptrain::text
