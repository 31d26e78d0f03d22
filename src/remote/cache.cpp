#include "cache.h"

#include <unistd.h>

#include "download.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::remote {
namespace {

// A record's hashes become parts of paths.
bool is_hash(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

Json Cache::record(const std::string& key) const {
  const fs::path file = folder_ / "records" / (key + ".json");
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return Json::object();
  Json read = Json::parse(read_file(file), nullptr, /*allow_exceptions=*/false);
  const bool is_sound = read.is_object() && std::ranges::all_of(read, &Json::is_string);
  return is_sound ? read : Json::object();
}

void Cache::write_record(const std::string& key, const Json& record) const {
  io::write_file_atomically(place("records", key + ".json"), to_document(record));
}

io::FileLock Cache::lock(const std::string& key) const {
  return io::FileLock::wait_for_file(place("locks", key));
}

fs::path Cache::blob_path(const std::string& sha256) const {
  return folder_ / "blobs" / sha256;
}

bool Cache::has_blob(const std::string& sha256) const {
  return is_hash(sha256) && fs::is_regular_file(blob_path(sha256)) &&
         io::sha256_of(blob_path(sha256)) == sha256;
}

fs::path Cache::blob(const RemoteFile& file, const std::string& identity, bool refresh) const {
  const std::string key = Hasher().add("file").add(identity).hex();
  const io::FileLock held = lock(key);
  const bool is_named = file.checksum.kind == io::Checksum::Kind::kSha256;
  const Json known = record(key);
  const bool is_same = !file.version.empty() && known.value("version", "") == file.version;
  std::string sha256 = is_named ? file.checksum.hex : known.value("sha256", "");
  if (!refresh && (is_named || is_same) && has_blob(sha256) &&
      (is_named || file.checksum.mismatch(blob_path(sha256)).empty()))
    return blob_path(sha256);

  const fs::path part = place("partial", key);
  if (refresh) fs::remove(part);
  download(file.request, part, file.checksum, file.bytes);
  if (!is_named) sha256 = io::sha256_of(part);
  io::move_into_place(part, place("blobs", sha256));
  write_record(key,
               {{"address", file.request.name()}, {"version", file.version}, {"sha256", sha256}});
  return blob_path(sha256);
}

bool Cache::has_tree(const std::string& digest) const {
  return is_hash(digest) && fs::is_directory(tree(digest)) &&
         digest_of(tree(digest), io::files_below(tree(digest))) == digest;
}

fs::path Cache::scratch(const std::string& key) const {
  fs::path path = place("partial", key + ".tree");
  fs::remove_all(path);
  io::make_folder(path);
  return path;
}

std::string Cache::adopt_tree(const fs::path& made) const {
  std::string digest = digest_of(made, io::files_below(made));
  const io::FileLock held = lock(digest);
  if (has_tree(digest)) {
    fs::remove_all(made);
    return digest;
  }
  if (fs::remove_all(tree(digest)) > 0)
    log::warn("replacing the damaged {}", tree(digest).string());
  fs::rename(made, place("trees", digest));
  return digest;
}

fs::path Cache::place(const char* part, const std::string& name) const {
  const fs::path folder = folder_ / part;
  blaming("cache_dir", [&] {
    io::make_folder(folder);
    io::require_writable(folder);
  });
  return folder / name;
}

std::string digest_of(const fs::path& folder, const std::vector<std::string>& names) {
  Hasher hasher;
  for (const std::string& name : names) hasher.add(name).add_file(folder / name);
  return hasher.hex();
}

}  // namespace nlptrain::remote
