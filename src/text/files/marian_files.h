#pragma once

#include "tokenizer_json.h"

namespace nlptrain::text {

inline constexpr const char* kMarianSourceFile = "source.spm";
inline constexpr const char* kMarianTargetFile = "target.spm";

/// Whether the folder has either language's model.
bool has_marian_files(const fs::path& folder);

/// From the two models, `vocab.json` and the settings beside them.
Definition read_marian_files(const fs::path& folder);

}  // namespace nlptrain::text
