// The `post_processor` of a tokenizer.json, to and from a Framing.

#pragma once

#include "tokenizer_json.h"

namespace nlptrain::text {

/// An InputError if a Framing cannot express it. Token types are read only `with_segments`.
Framing parse_post_processor(const LargeJson& processor, bool with_segments);

LargeJson post_processor_json(const Tokenizer& tokenizer);

}  // namespace nlptrain::text
