#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace nlptrain::io {

enum class Element : std::uint8_t { kByte, kInt32, kInt64, kFloat32 };

/// An HDF5 file that is written once and then only read. It holds no timestamps, so equal content
/// gives equal bytes, and HDF5 1.10 can read it. Failures are Errors that name the file.
/// Names may contain `/`; the groups are made as needed. Not thread-safe.
class Hdf5File {
 public:
  enum class Mode : std::uint8_t { kRead, kCreate };

  Hdf5File(const std::filesystem::path& path, Mode mode);
  Hdf5File(Hdf5File&&) noexcept;
  Hdf5File& operator=(Hdf5File&&) noexcept;
  ~Hdf5File();

  /// Makes room for a whole dataset, and returns where in the file its bytes belong. The caller
  /// puts them there after `close`, which needs no HDF5 and so may happen on any thread.
  std::uint64_t reserve(const std::string& name, Element type,
                        const std::vector<std::int64_t>& shape);
  /// Adds to a one-dimensional dataset, which is stored in chunks with checksums.
  void append(const std::string& name, Element type, std::span<const std::byte> data);
  /// Finishes writing, and reports what went wrong in doing so.
  void close();

  [[nodiscard]] std::int64_t element_count(const std::string& name) const;
  /// Reads a whole dataset, which must be exactly as large as `data`.
  void read(const std::string& name, Element type, std::span<std::byte> data) const;
  /// Reads part of a one-dimensional dataset, from element `first` on.
  void read_range(const std::string& name, Element type, std::int64_t first,
                  std::span<std::byte> data) const;
  [[nodiscard]] std::string read_text(const std::string& name) const;

 private:
  class Handles;
  std::unique_ptr<Handles> handles_;
};

std::string hdf5_version();

}  // namespace nlptrain::io
