#pragma once

#include "definition.h"

namespace nlptrain::text {

/// A token's offsets in `text`, less a character for each space that the token begins or ends with.
Span trimmed(Span offsets, std::string_view text, std::string_view token, OffsetTrimming trimming,
             bool is_first);

}  // namespace nlptrain::text
