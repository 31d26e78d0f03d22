#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/direct_file.h"
#include "nlptrain/io/hdf5_file.h"

/// One checkpoint's file. HDF5 checks its own structure but not contiguous data, so the manifest
/// has a digest of each dataset, and there is one of the manifest.
namespace nlptrain::checkpoint {

constexpr const char* kWeightsGroup = "weights/";

/// A checkpoint in one file is still written in the first format, which every release reads.
constexpr int kOneFileFormat = 1;
constexpr int kShardedFormat = 2;

/// Only the constructor uses HDF5, to lay the file out. Training reads its examples through HDF5,
/// and would otherwise wait while another thread wrote.
class CheckpointWriter {
 public:
  using Shapes = std::vector<std::pair<std::string, std::vector<std::int64_t>>>;

  /// `manifest` lacks only the digests.
  CheckpointWriter(const fs::path& path, Json manifest, const Shapes& shapes);

  /// Takes the dataset's digest. Weights that are not finite are an Error. Threads may examine
  /// different datasets at once.
  void examine(const std::string& name, std::span<const float> values);
  /// Once for each dataset. It examines one that has not been.
  void write(const std::string& name, std::span<const float> values);
  /// Syncs the file and gives it its name.
  void publish();

  /// Once it is published.
  [[nodiscard]] std::string manifest_digest() const;

 private:
  std::string path_;
  io::Staged staged_;
  Json manifest_;
  std::map<std::string, std::uint64_t> offsets_;
  std::map<std::string, std::string> digests_;
  std::unique_ptr<io::DirectFile> file_;
};

/// Damage is an Error. A newer format, or another run's `identity`, is an InputError.
class CheckpointReader {
 public:
  CheckpointReader(const fs::path& path, const Json& identity);

  void read(const std::string& name, std::span<float> values) const;
  [[nodiscard]] const Json& manifest() const { return manifest_; }
  [[nodiscard]] const std::string& manifest_digest() const { return manifest_digest_; }
  [[nodiscard]] const Json& state() const { return manifest_.at("state"); }
  [[nodiscard]] const Json& identity() const { return manifest_.at("identity"); }

 private:
  std::string path_;
  io::Hdf5File file_;
  std::string manifest_digest_;
  Json manifest_;
};

}  // namespace nlptrain::checkpoint
