#include "checkpoint_file.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/checkpoint/run_state.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/kernels/adamw.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::checkpoint {
namespace {

constexpr const char* kManifest = "manifest";
constexpr const char* kManifestDigest = "manifest_digest";

std::string digest_of(std::span<const std::byte> bytes) {
  return Hasher().add(bytes).hex();
}

std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

bool are_finite(std::span<const float> values) {
  // The sum is several times as fast, but finite values can overflow it too.
  return std::isfinite(kernels::sum_of_squares(values)) ||
         std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

CheckpointWriter::CheckpointWriter(const fs::path& path, Json manifest, const Shapes& shapes)
    : path_(path), staged_(path), manifest_(std::move(manifest)) {
  // All digests are equally long, so the manifest's size is known before they are.
  const std::string blank = digest_of({});
  std::map<std::string, std::string> digests;
  io::Hdf5File layout(staged_.path(), io::Hdf5File::Mode::kCreate);
  for (const auto& [name, shape] : shapes) {
    offsets_[name] = layout.reserve(name, io::Element::kFloat32, shape);
    digests[name] = blank;
    digests_[name] = "";
  }
  manifest_["digests"] = digests;
  offsets_[kManifest] =
      layout.reserve(kManifest, io::Element::kByte, {std::ssize(to_line(manifest_))});
  offsets_[kManifestDigest] =
      layout.reserve(kManifestDigest, io::Element::kByte, {std::ssize(blank)});
  layout.close();
  file_ = std::make_unique<io::DirectFile>(staged_.path());
}

void CheckpointWriter::examine(const std::string& name, std::span<const float> values) {
  // The moments come from gradients that were found finite, but a rate can overflow the weights.
  if (name.starts_with(kWeightsGroup) && !are_finite(values)) {
    throw Error("{} is not saved: {} is not finite; try a lower learning rate, in a new output_dir",
                path_, name);
  }
  digests_.at(name) = digest_of(std::as_bytes(values));
}

void CheckpointWriter::write(const std::string& name, std::span<const float> values) {
  if (digests_.at(name).empty()) examine(name, values);
  file_->write_at(offsets_.at(name), std::as_bytes(values));
}

void CheckpointWriter::publish() {
  manifest_["digests"] = digests_;
  const std::string manifest = to_line(manifest_);
  file_->write_at(offsets_.at(kManifest), bytes_of(manifest));
  file_->write_at(offsets_.at(kManifestDigest), bytes_of(digest_of(bytes_of(manifest))));
  file_->close();
  staged_.publish();
}

std::string CheckpointWriter::manifest_digest() const {
  return digest_of(bytes_of(to_line(manifest_)));
}

CheckpointReader::CheckpointReader(const fs::path& path, const Json& identity)
    : path_(path),
      file_(path, io::Hdf5File::Mode::kRead),
      manifest_digest_(file_.read_text(kManifestDigest)) {
  const std::string text = file_.read_text(kManifest);
  if (digest_of(bytes_of(text)) != manifest_digest_)
    throw Error("{}: the manifest fails its checksum", path_);
  manifest_ = Json::parse(text);
  weights::refuse_newer_format(path_, manifest_.at("format_version"), kShardedFormat);
  require_same_identity(manifest_.at("identity"), identity, path_);
}

void CheckpointReader::read(const std::string& name, std::span<float> values) const {
  file_.read(name, io::Element::kFloat32, std::as_writable_bytes(values));
  if (manifest_.at("digests").at(name) != digest_of(std::as_bytes(values)))
    throw Error("{}: {} fails its checksum", path_, name);
}

}  // namespace nlptrain::checkpoint
