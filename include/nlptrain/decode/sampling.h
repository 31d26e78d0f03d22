#pragma once

#include <cstdint>
#include <span>

#include "nlptrain/core/random.h"
#include "nlptrain/decode/sampling_config.h"

namespace nlptrain::decode {

/// Draws a token. Temperature, top-k and top-p apply in that order, as in `transformers`.
std::int32_t draw_token(std::span<const float> logits, const SamplingConfig& config, RandomKey key);

}  // namespace nlptrain::decode
