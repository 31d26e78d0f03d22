// `tokenizers` takes its categories from Unicode 8 and its normal forms from Unicode 9. Models were
// trained on the ids that result, so newer characters must be as plain to us as they are to it.

#pragma once

#include "characters.h"

namespace nlptrain::text {

/// Exact for punctuation, non-spacing marks and format characters.
utf8proc_category_t unicode_8_category(Character c);

/// Exact for the characters that a normal form can change or move.
bool is_newer_than_unicode_9(Character c);

bool is_unicode_9_mark(Character c);

}  // namespace nlptrain::text
