#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "glue.h"
#include "nlptrain/remote/sources.h"

namespace nlptrain::tasks::classification {

struct GlueFile {
  std::string split;
  std::filesystem::path path;  ///< A glob, if the split is in shards.
};

/// The task's files below `folder`, which holds a folder per task or is the task's own. MNLI has
/// the splits `valid_mismatched`, `test_mismatched` and `ax` beside the usual three.
std::vector<GlueFile> find_glue_files(const std::filesystem::path& folder, const GlueTask& task);

/// Of a remote folder, the files that `find_glue_files` may find.
remote::Wanted wanted_glue_files(const GlueTask& task);

}  // namespace nlptrain::tasks::classification
