#pragma once

#include <string>
#include <vector>

#include "cache.h"
#include "nlptrain/comm/communicator.h"

namespace nlptrain::remote {

/// Where this rank finds the files `names` of the root's `folder`: in that folder if its node sees
/// the very same files, and else in a tree of its own cache, which is sent if need be. Collective.
fs::path share_folder(const comm::Communicator& ranks, const Cache& cache, const fs::path& folder,
                      const std::vector<std::string>& names);

}  // namespace nlptrain::remote
