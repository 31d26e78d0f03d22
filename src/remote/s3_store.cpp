#include "bucket.h"
#include "store.h"

namespace nlptrain::remote {
namespace {

class S3Store final : public Store {
 public:
  S3Store(const Url& location, const http::Patience& patience)
      : bucket_(location, patience), key_(location.path.empty() ? "" : location.path.substr(1)) {}

  [[nodiscard]] std::string identity() const override { return bucket_.identity_of(key_); }

  // A refused HEAD does not say why, but the listing that follows does.
  std::optional<RemoteFile> find(const std::string& name) override {
    const std::string key = below(key_, name);
    if (key.empty() || key.ends_with('/')) return std::nullopt;
    const http::Response response = bucket_.send("HEAD", key);
    // Some servers answer for a folder as for an empty file.
    const bool may_be_folder = name.empty() && response.header("content-length") == "0";
    if (!response.is_success() || (may_be_folder && !list().value_or(Files()).empty())) {
      is_denied_ = is_denied_ || response.status == kForbidden;
      return std::nullopt;
    }
    return RemoteFile{.name = name,
                      .request = bucket_.request(key),
                      .version = response.header("etag"),
                      .bytes = size_in(response)};
  }

  std::optional<std::vector<RemoteFile>> list() override {
    const std::string prefix = key_.empty() || key_.ends_with('/') ? key_ : key_ + "/";
    Files files;
    std::string token;
    do {
      const http::Response response = bucket_.send(
          "GET", "",
          fmt::format("{}list-type=2&prefix={}",
                      token.empty() ? "" : "continuation-token=" + percent_encode(token) + "&",
                      percent_encode(prefix)));
      if (error_code_of(response) == "AccessDenied") {
        refusal_ = bucket_.explain(response);
        return std::nullopt;
      }
      const boost::property_tree::ptree reply = xml_of(response);
      const auto page = reply.get_child_optional("ListBucketResult");
      if (!page) throw InputError("{}: {}", bucket_.address_of(key_), bucket_.explain(response));
      for (const auto& [tag, object] : *page) {
        const std::string key = object.get("Key", "");
        if (tag != "Contents" || key.ends_with('/') || !key.starts_with(prefix)) continue;
        files.push_back({.name = key.substr(prefix.size()),
                         .request = bucket_.request(key),
                         .version = object.get("ETag", ""),
                         .bytes = object.get<std::uint64_t>("Size", 0)});
      }
      const std::string next = page->get("NextContinuationToken", "");
      if (!next.empty() && next == token)
        throw http::Unreachable("{}: the listing does not end", bucket_.address_of(key_));
      token = page->get("IsTruncated", "") == "true" ? next : "";
    } while (!token.empty());
    return files;
  }

  [[nodiscard]] std::string absence() const override {
    if (!refusal_.empty()) return refusal_;
    return is_denied_ ? "the credentials are denied access to this key"
                      : "the key is wrong: the bucket has no such file or folder";
  }

 private:
  using Files = std::vector<RemoteFile>;
  static constexpr long kForbidden = 403;

  Bucket bucket_;
  std::string key_;
  std::string refusal_;  // Of the listing.
  bool is_denied_ = false;
};

}  // namespace

std::unique_ptr<Store> open_s3(const Url& location, const http::Patience& patience) {
  return std::make_unique<S3Store>(location, patience);
}

}  // namespace nlptrain::remote
