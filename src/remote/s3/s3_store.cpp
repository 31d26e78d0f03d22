#include <aws/s3/model/ListObjectsV2Request.h>

#include "../store.h"
#include "bucket.h"

namespace nlptrain::remote {
namespace {

class S3Store final : public Store {
 public:
  S3Store(const Url& location, const http::Patience& patience, std::shared_ptr<AwsSession> session)
      : bucket_(location, patience, std::move(session)),
        key_(location.path.empty() ? "" : location.path.substr(1)) {}

  [[nodiscard]] std::string identity() const override { return bucket_.identity_of(key_); }

  // A refused HEAD does not say why, but the listing that follows does.
  std::optional<RemoteFile> find(const std::string& name) override {
    const std::string key = below(key_, name);
    if (key.empty() || key.ends_with('/')) return std::nullopt;
    const http::Response response = bucket_.head(key);
    // Some servers answer for a folder as for an empty file.
    const bool may_be_folder = name.empty() && response.header("content-length") == "0";
    if (!response.is_success() || (may_be_folder && !list().value_or(Files()).empty())) {
      is_denied_ = is_denied_ || response.status == http::kForbidden;
      return std::nullopt;
    }
    return RemoteFile{.name = name,
                      .request = bucket_.request(key),
                      .version = response.header("etag"),
                      .bytes = response.file_size()};
  }

  std::optional<std::vector<RemoteFile>> list() override {
    const std::string prefix = key_.empty() || key_.ends_with('/') ? key_ : key_ + "/";
    Files files;
    auto request = Aws::S3::Model::ListObjectsV2Request().WithPrefix(prefix);
    while (true) {
      const auto outcome = bucket_.call(&Aws::S3::S3Client::ListObjectsV2, request, key_);
      if (!outcome.IsSuccess()) {
        refusal_ = bucket_.explain(outcome.GetError());
        if (outcome.GetError().GetExceptionName() == "AccessDenied") return std::nullopt;
        throw InputError("{}: {}", bucket_.address_of(key_), refusal_);
      }
      const auto& page = outcome.GetResult();
      for (const auto& object : page.GetContents()) {
        const std::string& key = object.GetKey();
        if (key.ends_with('/') || !key.starts_with(prefix)) continue;
        files.push_back({.name = key.substr(prefix.size()),
                         .request = bucket_.request(key),
                         .version = object.GetETag(),
                         .bytes = static_cast<std::uint64_t>(object.GetSize())});
      }
      if (!page.GetIsTruncated()) return files;
      const std::string& next = page.GetNextContinuationToken();
      if (next.empty() || next == request.GetContinuationToken())
        throw http::Unreachable("{}: the listing does not end", bucket_.address_of(key_));
      request.SetContinuationToken(next);
    }
  }

  [[nodiscard]] std::string absence() const override {
    if (!refusal_.empty()) return refusal_;
    return is_denied_ ? "the credentials are denied access to this key"
                      : "the key is wrong: the bucket has no such file or folder";
  }

 private:
  using Files = std::vector<RemoteFile>;

  Bucket bucket_;
  std::string key_;
  std::string refusal_;  // Of the listing.
  bool is_denied_ = false;
};

}  // namespace

std::unique_ptr<Store> open_s3(const Url& location, const http::Patience& patience,
                               std::shared_ptr<AwsSession>& session) {
  if (!session) session = std::make_shared<AwsSession>();
  return std::make_unique<S3Store>(location, patience, session);
}

}  // namespace nlptrain::remote
