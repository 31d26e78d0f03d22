#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "address.h"
#include "hub.h"

namespace nlptrain::remote {

struct RemoteFile {
  std::string name;  ///< Below the store's location; empty for the location itself.
  http::Request request;
  std::string version;  ///< Changes with the content; empty if the server does not tell.
  io::Checksum checksum;
  bool is_web_page = false;
  std::uint64_t bytes = 0;  ///< 0 if the server does not tell.
  /// If set, the file is in another cache than ours, and this fetches it into that one.
  std::function<std::filesystem::path(const http::Patience&)> fetch;
};

/// What a server has at one location.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// Tells the location from all others, on other servers too. It takes no request, and has no
  /// secret that could change while the location does not.
  [[nodiscard]] virtual std::string identity() const = 0;
  /// The file of this name below the location, or for no name the location itself, if it is one.
  virtual std::optional<RemoteFile> find(const std::string& name) = 0;
  /// All files below the location; nothing if it cannot be listed.
  virtual std::optional<std::vector<RemoteFile>> list() = 0;
  /// The commit that its files are from, if it has such a thing and knows which.
  virtual std::string revision() { return ""; }
  /// Why neither of those found anything.
  [[nodiscard]] virtual std::string absence() const = 0;
};

std::unique_ptr<Store> open_web(const Url& location, const http::Patience& patience);
std::unique_ptr<Store> open_hub(const Url& location, const Hub& hub);

class AwsSession;
/// Starts `session` if there is none yet. Stores that share one look for credentials once.
std::unique_ptr<Store> open_s3(const Url& location, const http::Patience& patience,
                               std::shared_ptr<AwsSession>& session);

/// The files that a remote address stands for, sorted by name. None is an InputError that says why.
std::vector<RemoteFile> select_files(Store& store, const Address& address, const Wanted& wanted);

/// `folder/name`, or either if the other is empty.
inline std::string below(const std::string& folder, const std::string& name) {
  return folder.empty() || name.empty() || folder.ends_with('/') ? folder + name
                                                                 : folder + "/" + name;
}

}  // namespace nlptrain::remote
