#include "nlptrain/remote/destination.h"

#include "bucket.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/log.h"
#include "nlptrain/remote/sources.h"
#include "store.h"

namespace nlptrain::remote {
namespace {

// A part is held in memory, and sent again whole after a fault.
constexpr std::uint64_t kPartBytes = std::uint64_t{64} << 20U;

// The completion of an upload may fail with the status 200.
http::Response checked(Bucket& bucket, const std::string& method, const std::string& key,
                       const std::string& query, std::string_view body = {}) {
  http::Response response = bucket.send(method, key, query, body);
  if (!response.is_success() || !error_code_of(response).empty())
    throw Error("{}: {}", bucket.address_of(key), bucket.explain(response));
  return response;
}

// An object that appears only when completed. Otherwise its parts are withdrawn.
class UploadInParts {
 public:
  UploadInParts(Bucket& bucket, std::string key)
      : bucket_(bucket),
        key_(std::move(key)),
        id_("uploadId=" + percent_encode(xml_of(checked(bucket_, "POST", key_, "uploads="))
                                             .get("InitiateMultipartUploadResult.UploadId", ""))) {}
  UploadInParts(const UploadInParts&) = delete;
  UploadInParts& operator=(const UploadInParts&) = delete;

  ~UploadInParts() {
    try {
      if (!is_complete_) bucket_.send("DELETE", key_, id_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first fault is told.
    }
  }

  void add(std::string_view bytes) {
    const std::string query = fmt::format("partNumber={}&{}", ++count_, id_);
    parts_ += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", count_,
                          checked(bucket_, "PUT", key_, query, bytes).header("etag"));
  }

  void complete() {
    checked(bucket_, "POST", key_, id_,
            "<CompleteMultipartUpload>" + parts_ + "</CompleteMultipartUpload>");
    is_complete_ = true;
  }

 private:
  Bucket& bucket_;
  std::string key_;
  std::string id_;
  std::string parts_;
  int count_ = 0;
  bool is_complete_ = false;
};

void upload(Bucket& bucket, const fs::path& path, const std::string& key) {
  InputFile file(path);
  if (file.size() <= kPartBytes) {
    checked(bucket, "PUT", key, "", read_file(path));
    return;
  }
  UploadInParts parts(bucket, key);
  std::string block(kPartBytes, '\0');
  while (const std::size_t count = file.read(block))
    parts.add(std::string_view(block).substr(0, count));
  parts.complete();
}

}  // namespace

Destination::Destination(const std::string& address, const Config& config) {
  const Url url = Url::parse(address);
  if (url.scheme != "s3" || !url.fragment.empty())
    throw InputError("expected s3://BUCKET/FOLDER, got {:?}", without_secrets(address));
  bucket_ = std::make_unique<Bucket>(url, hub_for(config).patience);
  prefix_ = url.path.empty() ? "" : url.path.substr(1);
  try {
    // To a write, some servers deny access to a missing bucket, and some make it.
    const http::Response listing = bucket_->send("GET", "", "list-type=2&max-keys=1");
    if (error_code_of(listing) == "NoSuchBucket")
      throw Error("{}: {}", bucket_->address_of(prefix_), bucket_->explain(listing));
    const UploadInParts withdrawn(*bucket_, below(prefix_, "results.json"));
  } catch (const Error& error) {
    throw InputError("{}", error.what());
  }
}

Destination::~Destination() = default;

void Destination::copy(const fs::path& folder, const std::vector<std::string>& names) {
  log::info("copying {} file(s) to {}", names.size(), bucket_->address_of(prefix_));
  for (const std::string& name : names) upload(*bucket_, folder / name, below(prefix_, name));
}

}  // namespace nlptrain::remote
