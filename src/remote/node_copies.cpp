#include "nlptrain/remote/node_copies.h"

#include <algorithm>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

namespace nlptrain::remote {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{4} << 20U;

}  // namespace

// Device numbers would differ between nodes.
std::string stamp_of(const fs::path& file) {
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return "";
  return fmt::format("{} {}", fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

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

}  // namespace nlptrain::remote
