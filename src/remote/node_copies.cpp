#include "nlptrain/remote/node_copies.h"

#include <algorithm>
#include <optional>

#include "cache.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"

namespace nlptrain::remote {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{4} << 20U;

// Equal on nodes that see the very same file; empty where there is none. Device numbers would
// differ between nodes.
std::string stamp_of(const fs::path& file) {
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return "";
  return fmt::format("{} {}", fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

std::string stamp_of_all(const fs::path& folder, const std::vector<std::string>& names) {
  Hasher hasher;
  for (const std::string& name : names) hasher.add(stamp_of(folder / name));
  return hasher.hex();
}

// Writes the root's `file` to the ranks that pass a destination, and closes those. Collective.
void send_from_root(const comm::Communicator& ranks, const fs::path& file,
                    std::optional<OutputFile>& destination) {
  std::optional<InputFile> source;
  comm::on_root(ranks, [&] { source.emplace(file); });
  std::string block;
  do {
    block = comm::from_root(ranks, [&] {
      std::string bytes(std::min<std::size_t>(kBlockBytes, source.value().size()), '\0');
      bytes.resize(source.value().read(bytes));
      return bytes;
    });
    comm::on_all(ranks, [&] {
      if (!destination) return;
      destination->write(block);
      if (block.size() < kBlockBytes) destination->close();
    });
  } while (block.size() == kBlockBytes);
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

NodeCopy copy_to_nodes(const comm::Communicator& ranks, const fs::path& file, bool transient,
                       const std::function<bool(const fs::path&)>& is_intact) {
  const std::unique_ptr<comm::Communicator> node = ranks.split_by_node();
  const std::string stamp = comm::from_root(ranks, [&] { return stamp_of(file); });
  std::unique_ptr<io::Staged> staged;
  std::optional<OutputFile> destination;
  comm::on_all(ranks, [&] {
    if (ranks.is_root() || !node->is_root()) return;
    // On NFS, removing a shared one would end the reads of other nodes.
    if (!transient && (stamp_of(file) == stamp || is_intact(file))) return;
    blaming("cache_dir", [&] { io::make_folder(file.parent_path()); });
    // Hosts may have one name, and their processes one number.
    staged = transient
                 ? std::make_unique<io::Staged>(fmt::format("{}.{}", file.string(), ranks.rank()),
                                                io::Access::kPrivate)
                 : std::make_unique<io::Staged>(file);
    destination.emplace(staged->path());
  });

  if (const double lacking = comm::sum(ranks, staged ? 1 : 0); lacking > 0) {
    if (!transient) log::info("copying {} to {} other node(s)", file.string(), lacking);
    send_from_root(ranks, file, destination);
    comm::on_all(ranks, [&] {
      if (!staged || transient) return;
      staged->publish();
      staged.reset();
    });
  }
  return {comm::broadcast_text(*node, staged ? staged->path() : file), std::move(staged)};
}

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
