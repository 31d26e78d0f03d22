#pragma once

#include "tokenizer_json.h"

namespace nlptrain::text {

/// From a `tokenizer.json`, whose content is given, and the settings beside it. The file is run as
/// it is written, except where the class of a released family overrules it in `transformers`.
Definition read_pipeline(const fs::path& file, const LargeJson& content);

}  // namespace nlptrain::text
