#pragma once

#include <cstdint>
#include <string>

#include "http.h"
#include "nlptrain/core/file.h"
#include "nlptrain/remote/sources.h"

namespace nlptrain::remote {

/// Where Hugging Face's models and data sets come from, and where they are kept.
struct Hub {
  std::string endpoint;
  fs::path cache;
  std::string token;
  bool offline = false;
  bool refresh = false;
  http::Patience patience;
};

/// The hub as the `HF_*` variables describe it and `config` amends that.
Hub hub_for(const Config& config);

inline constexpr const char* kOfflineCause =
    "download.offline, HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set";

/// One revision of a repository, and its part of the cache. That has the layout and the locks of
/// `huggingface_hub`, so the two share it.
class HubRepository {
 public:
  enum class Kind : std::uint8_t { kModel, kDataset };

  HubRepository(Hub hub, Kind kind, const std::string& name, std::string revision);

  void set_patience(const http::Patience& patience) { hub_.patience = patience; }

  /// Stays at the commit that the cache has for the revision. False if it has none.
  bool take_cached_commit();
  [[nodiscard]] bool has_commit() const { return !commit_.empty(); }
  [[nodiscard]] const std::string& commit() const { return commit_; }
  /// Makes it the cache's commit for the revision.
  void record_commit() const;
  [[nodiscard]] fs::path snapshot() const { return folder_ / "snapshots" / commit_; }

  /// At the revision. Only `head` and `fetch` keep to a commit.
  [[nodiscard]] http::Request request(const std::string& file) const {
    return request_at(revision_, file);
  }
  /// For the files at any depth of a folder.
  [[nodiscard]] http::Request tree_request(const std::string& folder) const;

  /// The first reply that names a commit fixes it, so that all files are of one.
  http::Response head(const std::string& file);
  /// Puts the file of `head`'s reply in the snapshot, and returns its blob. An intact blob is kept,
  /// unless `again`.
  fs::path fetch(const std::string& file, const http::Response& reply, bool again = false);

  [[nodiscard]] bool is_known_missing(const std::string& file) const;
  void record_if_missing(const std::string& file, const http::Response& reply) const;

 private:
  [[nodiscard]] http::Request request_at(const std::string& revision,
                                         const std::string& file) const;
  [[nodiscard]] fs::path missing_marker(const std::string& file) const;

  Hub hub_;
  Kind kind_;
  std::string name_;
  std::string revision_;
  fs::path folder_;
  std::string commit_;
};

/// The hash by which the hub's reply to a HEAD names a file's content.
std::string hub_etag(const http::Response& response);

/// Whether the hub itself says that the repository lacks it. A proxy's 404 does not.
bool is_missing_entry(const http::Response& response);

/// The folder with the model's files: `given` itself if that path exists, otherwise the cached
/// snapshot of that hub repository, downloaded first if need be. A whole snapshot is used without
/// asking the hub for a newer one, so that a resumed job sees the model it began with.
fs::path locate_model(const std::string& given, weights::ModelParts parts, const Hub& hub,
                      const ModelVet& vet);

}  // namespace nlptrain::remote
