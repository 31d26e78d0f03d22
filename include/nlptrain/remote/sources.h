#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/error.h"
#include "nlptrain/remote/config.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::remote {

/// Which files of a remote folder are worth fetching. By default all are.
struct Wanted {
  using Names = std::vector<std::string>;

  std::string tag;  ///< Tells this choice from others in the cache.
  std::function<Names(const Names&)> select;
  Names guesses;  ///< Tried where a folder cannot be listed.
  bool decompresses = false;
};

/// The ranks that read data files: the root alone, or any, as the roots of a sweep's groups do.
enum class Readers : std::uint8_t { kRoot, kAnyRank };

/// Is shown a hub's snapshot that has only its config, and again with its tokenizer, before any
/// weights are downloaded. It may throw.
using ModelVet =
    std::function<void(const std::filesystem::path& folder, weights::ModelParts present)>;

class Fetcher;

/// Turns what a config names into local paths: it downloads, checks and unpacks on the root, and
/// copies to nodes that do not share the root's cache. An address is looked up once, so that all of
/// a job sees one content. Every method is collective.
class Sources {
 public:
  explicit Sources(const Config& config, Readers readers = Readers::kRoot);
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;
  ~Sources();

  /// A file, folder or glob. A plain local one is returned as it is.
  std::string data(const comm::Communicator& ranks, const std::string& address,
                   const Wanted& wanted = {});

  /// Where this rank finds the model, or its tokenizer. `name` may be a hub name too.
  std::filesystem::path model(const comm::Communicator& ranks, const std::string& name,
                              weights::ModelParts parts, const ModelVet& vet = {});

  /// The files on this host that an address stands for, or the archive that holds them. Not
  /// collective.
  [[nodiscard]] std::vector<std::filesystem::path> local_files(const std::string& address) const;

  /// The commit that a hub's model or data set was taken at, as it was named; empty for all else.
  /// Not collective.
  [[nodiscard]] std::string revision_of(const std::string& name) const;

 private:
  std::unique_ptr<Fetcher> fetcher_;
  Readers readers_;
  std::map<std::pair<std::string, std::string>, std::string> known_;
  std::map<std::string, std::string> revisions_;
};

}  // namespace nlptrain::remote
