#pragma once

#include "decoder.h"

namespace nlptrain::text {

/// Decodes as `MarianTokenizer` does: by the source's model whichever the side, with a space after
/// each special token. The definition must outlive it.
Decoder::Step marian_decoder(const Definition& definition);

}  // namespace nlptrain::text
