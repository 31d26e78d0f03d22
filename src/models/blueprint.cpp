#include "nlptrain/models/blueprint.h"
#include <algorithm>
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

text::TokenId unknown_token(const text::Tokenizer& tokenizer) {
  return tokenizer.unknown().value_or(find_special(tokenizer, {"<unk>", "[UNK]"}).value_or(0));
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

std::int64_t count_kept(const char* key, const std::vector<std::int64_t>& kept,
                        std::int64_t stored) {
  if (kept.empty()) return stored;
  if (std::ranges::adjacent_find(kept, std::greater_equal()) != kept.end() || kept.back() >= stored)
    throw InputError("{}: expected ascending layers of model.pretrained, from 0 to {}, got {}", key,
                     stored - 1, to_line(kept));
  return std::ssize(kept);
}

void settle_decoder_layers(bool is_stored, Choices& choices, std::int64_t& layers) {
  if (!is_stored && !choices.kept_decoder_layers.empty())
    throw InputError("model.decoder.keep_layers: model.pretrained has no decoder to keep them of");
  settle_size("model.decoder.layers", choices.decoder_layers, is_stored, layers);
  layers = count_kept("model.decoder.keep_layers", choices.kept_decoder_layers, layers);
}

void require_vocabulary(const Blueprint& blueprint, std::int64_t size, bool may_lack_special) {
  const text::Tokenizer& tokenizer = *blueprint.tokenizer;
  std::int64_t needed = tokenizer.size();
  while (may_lack_special && needed > size &&
         tokenizer.is_special(static_cast<text::TokenId>(needed - 1)))
    --needed;
  if (needed > size)
    throw InputError("{}: the tokenizer has {} tokens but vocab_size is {}",
                     blueprint.folder.string(), tokenizer.size(), size);
}

void require_heads_divide(const char* key, std::int64_t heads, std::int64_t width) {
  if (width % heads != 0)
    throw InputError("{}: {} does not divide the width, {}", key, heads, width);
}

}  // namespace nlptrain::models
