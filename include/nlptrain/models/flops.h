#pragma once

#include <cstdint>

#include "nlptrain/models/bert_config.h"
#include "nlptrain/models/gpt2_config.h"
#include "nlptrain/models/t5_config.h"

/// The useful arithmetic of training on one example: the matrix products of its forward and
/// backward passes, at two operations per multiply-add. Nothing is counted that could be spared:
/// padding, masked attention, unused rows, gradients of frozen parts, or recomputation.
namespace nlptrain::models {

std::int64_t classifier_flops(const BertConfig& encoder, bool is_frozen, std::int64_t outputs,
                              std::int64_t tokens);

std::int64_t masked_lm_flops(const BertConfig& encoder, std::int64_t tokens,
                             std::int64_t predicted);

/// A character embedding is left out: each spelling is worked out once for all the examples of a
/// pass, so no example has a cost of its own.
std::int64_t gpt2_flops(const Gpt2Config& model, std::int64_t tokens, std::int64_t predicted);

std::int64_t bertsumabs_flops(const BertConfig& encoder, bool is_frozen,
                              const DecoderConfig& decoder, std::int64_t source_tokens,
                              std::int64_t target_tokens);

std::int64_t t5_flops(const T5Config& model, bool freezes_encoder, std::int64_t source_tokens,
                      std::int64_t target_tokens);

}  // namespace nlptrain::models
