#include "shard_files.h"

#include <c10/util/accumulate.h>
#include <unistd.h>

#include <algorithm>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"

namespace nlptrain::checkpoint {

std::string shard_file_name(int rank) {
  return fmt::format("rank-{:05}.h5", rank);
}

std::vector<parallel::Slice> written_slices(const Contents& contents, std::size_t index,
                                            int ranks) {
  const parallel::Spread& spread = contents.spreads[index];
  if (!spread.slices.empty()) return spread.slices;
  return {{.rank = static_cast<int>(index % ranks), .size = c10::multiply_integers(spread.shape)}};
}

Json describe_shards(const Contents& contents, const std::string& folder,
                     const std::vector<std::string>& digests) {
  Json tensors = Json::object();
  for (std::size_t i = 0; i < contents.names.size(); ++i) {
    Json slices = Json::array();
    for (const parallel::Slice& slice :
         written_slices(contents, i, static_cast<int>(digests.size())))
      slices.push_back({slice.rank, slice.first, slice.size});
    tensors[contents.names[i]] = {{"shape", contents.spreads[i].shape}, {"slices", slices}};
  }
  return {{"folder", folder}, {"digests", digests}, {"tensors", tensors}};
}

TensorReader::TensorReader(const fs::path& path, const Json& identity)
    : path_(path), main_(path, identity) {}

const CheckpointReader& TensorReader::shard(int rank) {
  constexpr std::size_t kMostOpenFiles = 128;
  if (const auto found = open_.find(rank); found != open_.end()) return *found->second;
  if (open_.size() == kMostOpenFiles) open_.erase(std::prev(open_.end()));
  const Json& shards = main_.manifest().at("shards");
  const fs::path file =
      path_.parent_path() / shards.at("folder").get<fs::path>().filename() / shard_file_name(rank);
  auto reader = std::make_unique<CheckpointReader>(file, Json::object());
  if (shards.at("digests").at(rank) != reader->manifest_digest())
    throw Error("{}: it belongs to another checkpoint", file.string());
  return *(open_[rank] = std::move(reader));
}

void TensorReader::read(const std::string& tensor, std::int64_t first, std::span<float> values) {
  if (!is_sharded()) {
    main_.read(tensor, values);
    return;
  }
  const Json& tensors = main_.manifest().at("shards").at("tensors");
  if (!tensors.contains(tensor)) throw Error("{}: it lacks {}", path_.string(), tensor);
  std::int64_t filled = 0;
  for (const Json& slice : tensors[tensor].at("slices")) {
    const auto [rank, stored_first, size] =
        slice.get<std::tuple<int, std::int64_t, std::int64_t>>();
    const std::int64_t begin = std::max(first, stored_first);
    const std::int64_t count = std::min(first + std::ssize(values), stored_first + size) - begin;
    if (count <= 0) continue;
    const std::span<float> wanted = values.subspan(begin - first, count);
    // A digest covers a whole slice.
    std::vector<float> stored(count < size ? size : 0);
    shard(rank).read(slice_name(tensor, stored_first), stored.empty() ? wanted : stored);
    if (!stored.empty())
      std::copy_n(stored.begin() + (begin - stored_first), count, wanted.begin());
    filled += count;
  }
  if (filled != std::ssize(values))
    throw Error("{}: it lacks a part of {}", path_.string(), tensor);
}

// The probe's name has the root's host and process in it, so no other folder has the like.
bool is_shared(const comm::Communicator& ranks, const fs::path& folder) {
  std::optional<io::Staged> probe;
  const std::string path = comm::from_root(ranks, [&] {
    fs::create_directories(folder);
    fs::create_directory(probe.emplace(folder / "probe").path());
    return probe->path().string();
  });
  return comm::sum(ranks, ::access(path.c_str(), W_OK) == 0 ? 0 : 1) == 0;
}

}  // namespace nlptrain::checkpoint
