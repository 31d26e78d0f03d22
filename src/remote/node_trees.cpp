#include "node_trees.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/remote/node_copies.h"

namespace nlptrain::remote {
namespace {

std::string stamp_of_all(const fs::path& folder, const std::vector<std::string>& names) {
  Hasher hasher;
  for (const std::string& name : names) hasher.add(stamp_of(folder / name));
  return hasher.hex();
}

// `scratch` is empty on the ranks that do not receive.
void send_files(const comm::Communicator& ranks, const fs::path& folder,
                const std::vector<std::string>& names, const fs::path& scratch) {
  for (const std::string& name : names) {
    std::optional<OutputFile> destination;
    comm::on_all(ranks, [&] {
      if (scratch.empty()) return;
      io::make_folder((scratch / name).parent_path());
      destination.emplace(scratch / name);
    });
    send_from_root(ranks, folder / name, destination);
  }
}

}  // namespace

fs::path share_folder(const comm::Communicator& ranks, const Cache& cache, const fs::path& folder,
                      const std::vector<std::string>& names) {
  const std::unique_ptr<comm::Communicator> node = ranks.split_by_node();
  if (node->size() == ranks.size()) return folder;
  const std::string stamp = comm::from_root(ranks, [&] { return stamp_of_all(folder, names); });
  bool needs_own = false;
  comm::on_all(ranks, [&] { needs_own = node->is_root() && stamp_of_all(folder, names) != stamp; });
  if (comm::sum(ranks, needs_own ? 1 : 0) == 0) return folder;

  const std::string digest = comm::from_root(ranks, [&] { return digest_of(folder, names); });
  // Not under a lock: nodes that share a cache would wait for each other amid a collective.
  std::optional<io::Staged> scratch;
  comm::on_all(ranks, [&] {
    if (!needs_own || cache.has_tree(digest)) return;
    blaming("cache_dir", [&] { io::make_folder(scratch.emplace(cache.tree(digest)).path()); });
  });
  if (const double lacking = comm::sum(ranks, scratch ? 1 : 0); lacking > 0) {
    log::info("copying {} to {} other node(s)", folder.string(), lacking);
    send_files(ranks, folder, names, scratch ? scratch->path() : fs::path());
    comm::on_all(ranks, [&] {
      if (scratch && cache.adopt_tree(scratch->path()) != digest)
        throw Error("{}: the copy differs from the root's files", folder.string());
    });
  }
  return comm::broadcast_text(*node, needs_own ? cache.tree(digest) : folder);
}

}  // namespace nlptrain::remote
