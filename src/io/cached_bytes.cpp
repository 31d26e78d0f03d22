#include "nlptrain/io/cached_bytes.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/hdf5_file.h"

namespace nlptrain::io {
namespace {

constexpr const char* kDataset = "bytes";

}  // namespace

std::optional<std::string> read_cached_bytes(const std::filesystem::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  try {
    return Hdf5File(path, Hdf5File::Mode::kRead).read_text(kDataset);
  } catch (const Error& error) {
    log::warn("replacing a damaged cache file: {}", error.what());
    return std::nullopt;
  }
}

void write_cached_bytes(const std::filesystem::path& path, std::string_view bytes) {
  blaming("cache_dir", [&] { make_folder(path.parent_path()); });
  Staged staged(path);
  Hdf5File file(staged.path(), Hdf5File::Mode::kCreate);
  // Appended, not written, to get the chunks' checksums.
  file.append(kDataset, Element::kByte, std::as_bytes(std::span(bytes)));
  file.close();
  staged.publish();
}

}  // namespace nlptrain::io
