#pragma once

#include "nlptrain/data/tagged_texts.h"

namespace nlptrain::data {

/// The spans of a text, from a list as doccano, spaCy, Prodigy or Label Studio exports it. Offsets
/// count code points. Spans that overlap, or that do not fit the text, are an InputError.
std::vector<MarkedSpan> marked_spans(const Json& list, const std::string& text);

}  // namespace nlptrain::data
