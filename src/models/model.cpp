#include "nlptrain/models/model.h"

namespace nlptrain::models {

std::int64_t CausalDecoder::pooled_position(std::span<const std::int64_t> ids,
                                            std::optional<std::int64_t> padding) const {
  std::int64_t position = std::ssize(ids) - 1;
  while (position > 0 && ids[position] == padding) --position;
  return position;
}

std::int64_t Seq2Seq::flops(std::int64_t source_tokens, std::int64_t target_tokens) const {
  return encoder().flops({source_tokens}) +
         decoder().flops({.tokens = target_tokens,
                          .source_tokens = source_tokens,
                          .source_has_gradient = encoder().is_trained()}) +
         output().flops(target_tokens, /*input_has_gradient=*/true);
}

std::int64_t Seq2Seq::activations_per_token() const {
  return std::max(encoder().activations_per_token() + decoder().activations_per_source_token(),
                  decoder().activations_per_token());
}

}  // namespace nlptrain::models
