// A data set's repository on the Hugging Face hub: hf://datasets/OWNER/NAME[@REVISION]/PATH.

#include "download.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"
#include "store.h"

namespace nlptrain::remote {
namespace {

// From `Link: <address>; rel="next"`.
std::string next_page(const http::Response& response) {
  const std::string links = response.header("link");
  const std::size_t end = links.find(">; rel=\"next\"");
  if (end == std::string::npos) return "";
  const std::size_t begin = links.rfind('<', end) + 1;
  return links.substr(begin, end - begin);
}

class HubStore final : public Store {
 public:
  HubStore(const Url& location, Hub hub)
      : hub_(std::move(hub)), name_(without_secrets(location.text())) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(location.path, "/")) {
      if (!part.empty()) parts.emplace_back(part);
    }
    if (location.host != "datasets" || parts.size() < 2) {
      throw InputError("{}: expected hf://datasets/OWNER/NAME/PATH; a model is named OWNER/NAME",
                       name_);
    }
    auto path = parts.begin() + 2;
    if (const std::size_t at = parts[1].find('@'); at != std::string::npos) {
      revision_ = percent_decode(parts[1].substr(at + 1));
      parts[1].resize(at);
      // Such as refs/convert/parquet.
      if (revision_ == "refs" && parts.size() >= 4) {
        revision_ = fmt::format("refs/{}/{}", parts[2], parts[3]);
        path += 2;
      }
    }
    path_ = join({path, parts.end()}, "/");
    if (!io::stays_inside(revision_) || !io::stays_inside(path_))
      throw InputError("{}: it points outside the repository", name_);
    repository_ = std::make_shared<HubRepository>(hub_, HubRepository::Kind::kDataset,
                                                  parts[0] + "/" + parts[1], revision_);
  }

  [[nodiscard]] std::string identity() const override {
    return without_signature(repository_->request(path_).url);
  }

  std::optional<RemoteFile> find(const std::string& name) override {
    if (below(path_, name).empty()) return std::nullopt;
    const http::Response response = repository_->head(below(path_, name));
    if (response.status >= 400) return std::nullopt;
    return file(name, hub_etag(response));
  }

  std::optional<std::vector<RemoteFile>> list() override {
    std::vector<RemoteFile> files;
    http::Request request = repository_->tree_request(path_);
    request.label = name_;
    while (!request.url.empty()) {
      const http::Response response = http::send(request);
      if (is_missing_entry(response)) break;
      if (!response.is_success()) refuse(response);
      add_entries(response.body, files);
      const std::string next = next_page(response);
      // The token would go along.
      if (!next.empty() && (!next.starts_with(hub_.endpoint + "/") || next == request.url))
        throw http::Unreachable("{}: the listing goes on at an unexpected address", name_);
      request.url = next;
    }
    return files;
  }

  std::string revision() override {
    if (!repository_->has_commit()) repository_->take_cached_commit();
    return repository_->commit();
  }

  [[nodiscard]] std::string absence() const override {
    return "the repository has no such file or folder";
  }

 private:
  [[nodiscard]] RemoteFile file(const std::string& name, const std::string& hash) const {
    const auto fetch = [repository = repository_, path = below(path_, name),
                        refresh = hub_.refresh](const http::Patience& patience) {
      repository->set_patience(patience);
      const http::Response response = repository->head(path);
      if (response.status >= 400) throw Refused(repository->request(path), response);
      fs::path blob = repository->fetch(path, response, refresh);
      repository->record_commit();
      return blob;
    };
    return {.name = name,
            .request = {.patience = hub_.patience, .label = below(name_, name)},
            .version = hash,
            .fetch = fetch};
  }

  void add_entries(const std::string& listing, std::vector<RemoteFile>& files) const {
    const std::string prefix = path_.empty() ? "" : path_ + "/";
    try {
      for (const Json& entry : parse_json(listing, name_).get<std::vector<Json>>()) {
        const std::string path = entry.at("path");
        if (entry.at("type") != "file" || !path.starts_with(prefix)) continue;
        const Json large = entry.value("lfs", Json());
        files.push_back(
            file(path.substr(prefix.size()), (large.is_null() ? entry : large).at("oid")));
      }
    } catch (const InputError& error) {
      throw http::Unreachable("{}: the reply is not a list of files ({})", name_, error.what());
    } catch (const Json::exception&) {
      throw http::Unreachable("{}: the reply is not a list of files", name_);
    }
  }

  [[noreturn]] void refuse(const http::Response& response) const {
    if (response.header("x-error-code") == "RevisionNotFound")
      throw InputError("{}: the repository has no revision {}", name_, revision_);
    throw InputError("{}: {} has no such data set (HTTP {}; a private or gated one needs HF_TOKEN)",
                     name_, without_secrets(hub_.endpoint), response.status);
  }

  Hub hub_;
  std::string name_;
  std::shared_ptr<HubRepository> repository_;
  std::string revision_ = "main";
  std::string path_;
};

}  // namespace

std::unique_ptr<Store> open_hub(const Url& location, const Hub& hub) {
  return std::make_unique<HubStore>(location, hub);
}

}  // namespace nlptrain::remote
