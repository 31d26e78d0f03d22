#include "nlptrain/models/blueprint.h"
#include "nlptrain/core/error.h"

namespace nlptrain::models {

std::optional<text::TokenId> find_special(const text::Tokenizer& tokenizer,
                                          const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const auto id = tokenizer.find(name); id && tokenizer.is_special(*id)) return id;
  }
  return std::nullopt;
}

std::optional<text::TokenId> padding_token(const text::Tokenizer& tokenizer) {
  return find_special(tokenizer, {"<pad>", "[PAD]"});
}

std::optional<text::TokenId> mask_token(const text::Tokenizer& tokenizer) {
  return find_special(tokenizer, {"[MASK]", "<mask>"});
}

std::optional<text::TokenId> end_marker(const text::Tokenizer& tokenizer) {
  if (!tokenizer.framing().after.empty()) return tokenizer.framing().after.back();
  return find_special(tokenizer, {"<eos>", "<|endoftext|>", "</s>", "<|end_of_text|>"});
}

void settle_size(const char* key, std::optional<std::int64_t>& asked, bool is_stored,
                 std::int64_t& size) {
  if (is_stored && asked && *asked != size)
    throw InputError("{}: it is {}, but model.pretrained has {}", key, *asked, size);
  size = asked.value_or(size);
  if (!is_stored) asked = size;
}

void require_heads_divide(const char* key, std::int64_t heads, std::int64_t width) {
  if (width % heads != 0)
    throw InputError("{}: {} does not divide the width, {}", key, heads, width);
}

}  // namespace nlptrain::models
