#pragma once

#include <set>
#include <string>

#include "address.h"
#include "cache.h"
#include "nlptrain/remote/sources.h"

namespace nlptrain::remote {

/// Where an address's files are on this node.
struct Fetched {
  fs::path tree;         ///< In the cache; empty for a plain local path.
  fs::path path;         ///< In the tree, or else as it was given.
  std::string glob;      ///< Below `path`, if any.
  std::string revision;  ///< The commit, if it is from the hub.
};

/// Brings addresses into the cache, in one process.
class Fetcher {
 public:
  explicit Fetcher(Config config) : config_(std::move(config)), cache_(config_.cache) {}

  Fetched fetch(const std::string& text, const Wanted& wanted);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Cache& cache() const { return cache_; }

 private:
  std::unique_ptr<Store> open_store(const Address& address, const Hub& hub);

  // Each returns the address's record, whose tree is whole.
  [[nodiscard]] Json unpack_local(const Address& address) const;
  Json fetch_remote(const Address& address, const Wanted& wanted);

  /// The files of a cached address, if the server shows that they have changed.
  std::vector<RemoteFile> changed_files(const Address& address, const Wanted& wanted,
                                        const Json& record);

  Config config_;
  Cache cache_;
  std::shared_ptr<AwsSession> aws_;
  std::set<std::string> silent_servers_;  // So that a node with no network waits only once.
};

}  // namespace nlptrain::remote
