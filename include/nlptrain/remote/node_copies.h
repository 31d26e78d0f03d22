#pragma once

#include <functional>
#include <memory>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/io/atomic_file.h"

namespace nlptrain::remote {

/// Where a node reads a file of the root's.
struct NodeCopy {
  fs::path path;
  /// On the rank that received a transient copy, removes it.
  std::unique_ptr<io::Staged> transient_file;
};

/// Sends the root's `file` to the nodes that have no intact one at the path that their ranks pass.
/// Where the folder is shared, nothing is read or sent, unless the file is `transient`. Collective.
NodeCopy copy_to_nodes(const comm::Communicator& ranks, const fs::path& file, bool transient,
                       const std::function<bool(const fs::path&)>& is_intact);

}  // namespace nlptrain::remote
