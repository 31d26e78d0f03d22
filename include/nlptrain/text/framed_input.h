#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

struct FramedInput {
  TokenIds ids;
  /// How many tokens are in segment 0: all of them, without segments or a second text.
  std::int32_t first_segment = 0;
  bool truncated = false;
};

/// One text or two, framed and cut to `max_length` as a batch is by `truncation=True` in
/// `transformers`. `max_length` must exceed the framing.
FramedInput frame_texts(const Tokenizer& tokenizer, const std::vector<std::string>& texts,
                        std::size_t max_length);

}  // namespace nlptrain::text
