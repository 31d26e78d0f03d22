// The `post_processor` of a tokenizer.json, to and from a Framing.

#pragma once

#include "tokenizer_json.h"

namespace nlptrain::text {

/// Sets the framing and the trimming of offsets. An InputError if they cannot express it. Token
/// types are read only `with_segments`.
void parse_post_processor(const LargeJson& file, bool with_segments, Definition& definition);

LargeJson post_processor_json(const Definition& definition);

}  // namespace nlptrain::text
