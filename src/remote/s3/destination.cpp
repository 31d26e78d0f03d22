#include "nlptrain/remote/destination.h"

#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <sstream>

#include "../store.h"
#include "bucket.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/log.h"

namespace nlptrain::remote {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;

// A part is held in memory, and sent again whole after a fault.
constexpr std::uint64_t kPartBytes = std::uint64_t{64} << 20U;

template <class Operation, class Request>
auto write_to(Bucket& bucket, const std::string& key, Operation operation, Request request) {
  auto outcome = bucket.call(operation, request.WithKey(key), key);
  if (!outcome.IsSuccess())
    throw Error("{}: {}", bucket.address_of(key), bucket.explain(outcome.GetError()));
  return outcome.GetResultWithOwnership();
}

template <class Request>
Request with_body(Request request, std::string bytes) {
  request.SetBody(std::make_shared<std::stringstream>(std::move(bytes)));
  return request;
}

// An object that appears only when completed. Otherwise its parts are withdrawn.
class MultipartUpload {
 public:
  MultipartUpload(Bucket& bucket, std::string key)
      : bucket_(bucket),
        key_(std::move(key)),
        id_(write_to(bucket_, key_, &S3Client::CreateMultipartUpload,
                     model::CreateMultipartUploadRequest())
                .GetUploadId()) {}
  MultipartUpload(const MultipartUpload&) = delete;
  MultipartUpload& operator=(const MultipartUpload&) = delete;

  ~MultipartUpload() {
    try {
      if (!is_complete_)
        write_to(bucket_, key_, &S3Client::AbortMultipartUpload,
                 model::AbortMultipartUploadRequest().WithUploadId(id_));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first fault is told.
    }
  }

  void add(std::string bytes) {
    const int number = static_cast<int>(parts_.GetParts().size()) + 1;
    const auto part =
        write_to(bucket_, key_, &S3Client::UploadPart,
                 with_body(model::UploadPartRequest().WithUploadId(id_).WithPartNumber(number),
                           std::move(bytes)));
    parts_.AddParts(model::CompletedPart().WithPartNumber(number).WithETag(part.GetETag()));
  }

  void complete() {
    write_to(bucket_, key_, &S3Client::CompleteMultipartUpload,
             model::CompleteMultipartUploadRequest().WithUploadId(id_).WithMultipartUpload(parts_));
    is_complete_ = true;
  }

 private:
  Bucket& bucket_;
  std::string key_;
  std::string id_;
  model::CompletedMultipartUpload parts_;
  bool is_complete_ = false;
};

void upload(Bucket& bucket, const fs::path& path, const std::string& key) {
  InputFile file(path);
  if (file.size() <= kPartBytes) {
    write_to(bucket, key, &S3Client::PutObject,
             with_body(model::PutObjectRequest(), read_file(path)));
    return;
  }
  MultipartUpload parts(bucket, key);
  std::string block(kPartBytes, '\0');
  while (const std::size_t count = file.read(block)) parts.add(block.substr(0, count));
  parts.complete();
}

}  // namespace

Destination::Destination(const std::string& address, const Config& config) {
  const Url url = Url::parse(address);
  if (url.scheme != "s3" || !url.fragment.empty())
    throw InputError("expected s3://BUCKET/FOLDER, got {:?}", without_secrets(address));
  bucket_ = std::make_unique<Bucket>(url, hub_for(config).patience, std::make_shared<AwsSession>());
  prefix_ = url.path.empty() ? "" : url.path.substr(1);
  try {
    // To a write, some servers deny access to a missing bucket, and some make it.
    const auto listing = bucket_->call(&S3Client::ListObjectsV2,
                                       model::ListObjectsV2Request().WithMaxKeys(1), prefix_);
    if (!listing.IsSuccess() && listing.GetError().GetExceptionName() == "NoSuchBucket")
      throw Error("{}: {}", bucket_->address_of(prefix_), bucket_->explain(listing.GetError()));
    const MultipartUpload withdrawn(*bucket_, below(prefix_, "results.json"));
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
