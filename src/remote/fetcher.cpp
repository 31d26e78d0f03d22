#include "fetcher.h"

#include "download.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/progress.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/paths.h"
#include "unpacking.h"

namespace nlptrain::remote {
namespace {

// Raise this when records or trees change their meaning. Old ones are then ignored.
constexpr std::string_view kCacheFormat = "sources 1";

bool is_to_decompress(const Address& address, const Wanted& wanted) {
  return wanted.decompresses && io::has_compressed_name(address.file_name());
}

std::string version_of(const std::vector<RemoteFile>& files) {
  Hasher hasher;
  for (const RemoteFile& file : files) hasher.add(file.name).add(file.version);
  return hasher.hex();
}

// A login form, or a site's view of a file, comes with the status 200.
void refuse_web_page(const RemoteFile& file, const fs::path& content) {
  std::string start(64, '\0');
  InputFile(content).read(start);
  start = ascii_lowercase(trim(start));
  if (file.is_web_page && (start.starts_with("<!doctype html") || start.starts_with("<html"))) {
    throw InputError("{}: this is a web page; name a file or an archive, by its download link",
                     file.request.name());
  }
}

fs::path checked(const RemoteFile& file, fs::path content) {
  if (const std::string mismatch = file.checksum.mismatch(content); !mismatch.empty())
    throw WrongChecksum("{}: {}", file.request.name(), mismatch);
  return content;
}

// Lays out an address's files as a tree, and returns whether it unpacked.
bool assemble(const Address& address, const std::vector<RemoteFile>& files, const Wanted& wanted,
              const fs::path& tree, const std::function<fs::path(const RemoteFile&)>& obtain) {
  const fs::path top = tree / address.file_name();
  ProgressMeter meter("fetching " + address.file_name());
  for (std::size_t done = 0; const RemoteFile& file : files) {
    const fs::path content = obtain(file);
    refuse_web_page(file, content);
    if (file.name.empty() && (is_archive(address, content) || is_to_decompress(address, wanted))) {
      unpack(address, content, tree);
      return true;
    }
    io::link_or_copy(content, file.name.empty() ? top : top / file.name);
    if (++done < files.size())
      meter.update(static_cast<double>(done) / static_cast<double>(files.size()),
                   fmt::format("{} of {} files", done, files.size()));
  }
  return false;
}

// `fill` returns whether it unpacked, and may add to the record.
Json make_tree(const Cache& cache, const std::string& key, Json record,
               const std::function<bool(const fs::path&, Json&)>& fill) {
  const fs::path scratch = cache.scratch(key);
  try {
    const bool has_unpacked = fill(scratch, record);
    record["kind"] = has_unpacked ? "unpacked" : "plain";
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove_all(scratch, ignored);
    throw;
  }
  record["tree"] = cache.adopt_tree(scratch);
  cache.write_record(key, record);
  return record;
}

bool is_whole(const Cache& cache, const Json& record) {
  return cache.has_tree(record.value("tree", ""));
}

}  // namespace

Fetched Fetcher::fetch(const std::string& text, const Wanted& wanted) {
  const Address address = Address::parse(expand_name(text, config_));
  const fs::path local = address.location.path;
  if (!address.is_remote() && address.has_checksum()) {
    if (fs::is_directory(local))
      throw InputError("{}: it is a folder; a checksum is for one file or an archive",
                       local.string());
    if (const std::string mismatch = address.checksum.mismatch(local); !mismatch.empty())
      throw InputError("{}: {}", local.string(), mismatch);
  }
  if (!address.is_remote() && !address.is_archive && !is_to_decompress(address, wanted))
    return {.path = local};

  const Json record = address.is_remote() ? fetch_remote(address, wanted) : unpack_local(address);
  Fetched fetched{.tree = cache_.tree(record["tree"]), .revision = record.value("revision", "")};
  const fs::path start = record.value("kind", "") == "unpacked"
                             ? start_in_archive(address, fetched.tree, !wanted.select)
                             : fs::directory_iterator(fetched.tree)->path();
  fetched.path = start.lexically_relative(fetched.tree);
  std::error_code ignored;
  if (!address.inner.empty() && fs::exists(start / address.inner, ignored)) {
    fetched.path /= address.inner;
  } else {
    fetched.glob = address.inner;
  }
  log::info("{} is in {}", address.name(), start.string());
  return fetched;
}

std::unique_ptr<Store> Fetcher::open_store(const Address& address, const Hub& hub) {
  const Url& location = address.location;
  if (location.is_http()) return open_web(location, hub.patience);
  if (location.scheme == "s3") return open_s3(location, hub.patience, aws_);
  if (location.scheme == "hf") return open_hub(location, hub);
  throw InputError("{}: expected a path, or https://, s3://, hf://datasets/ or dataset://",
                   address.name());
}

Json Fetcher::unpack_local(const Address& address) const {
  const fs::path file = address.location.path;
  const std::string key = Hasher().add(kCacheFormat).add(address.file_name()).add_file(file).hex();
  if (Json record = cache_.record(key); is_whole(cache_, record)) return record;
  const io::FileLock lock = cache_.lock(key);
  if (Json record = cache_.record(key); is_whole(cache_, record)) return record;
  return make_tree(cache_, key, {{"address", address.name()}},
                   [&](const fs::path& tree, Json& /*notes*/) {
                     unpack(address, file, tree);
                     return true;
                   });
}

std::vector<RemoteFile> Fetcher::changed_files(const Address& address, const Wanted& wanted,
                                               const Json& record) {
  Hub hub = hub_for(config_);
  const Url& location = address.location;
  const std::string server = location.is_http() ? location.host : location.scheme;
  if (hub.offline || address.has_checksum() || silent_servers_.contains(server)) return {};
  const http::Patience patience = hub.patience;
  hub.patience = patience.hasty();
  try {
    std::vector<RemoteFile> files = select_files(*open_store(address, hub), address, wanted);
    if (version_of(files) == record.value("version", "")) return {};
    log::info("{} has changed since it was cached", address.name());
    for (RemoteFile& file : files) file.request.patience = patience;
    return files;
  } catch (const Error& error) {
    if (dynamic_cast<const http::Unreachable*>(&error) != nullptr) silent_servers_.insert(server);
    log::warn("using the cached copy, which could not be checked for changes: {}", error.what());
    return {};
  }
}

Json Fetcher::fetch_remote(const Address& address, const Wanted& wanted) {
  const Hub hub = hub_for(config_);
  const std::unique_ptr<Store> store = open_store(address, hub);
  Hasher hasher;
  hasher.add(kCacheFormat).add(store->identity()).add(address.checksum.hex);
  if (!address.is_archive) hasher.add(address.inner).add(wanted.tag);
  const std::string key = hasher.hex();

  std::vector<RemoteFile> files;
  if (Json cached = cache_.record(key); !config_.refresh && is_whole(cache_, cached)) {
    files = changed_files(address, wanted, cached);
    // An earlier release kept no revision.
    if (!cached.contains("revision")) cached["revision"] = store->revision();
    if (files.empty()) return cached;
  } else if (!config_.refresh && cache_.has_blob(address.checksum.hex)) {
    files.emplace_back();
  }

  try {
    if (files.empty() && hub.offline)
      throw http::Unreachable("{}: {}", address.name(), kOfflineCause);
    if (files.empty()) files = select_files(*store, address, wanted);
    const io::FileLock lock = cache_.lock(key);
    // Another job may have been at it.
    Json record = cache_.record(key);
    if (!config_.refresh && record.value("version", "") == version_of(files) &&
        is_whole(cache_, record))
      return record;
    log::info("fetching {}{}", address.name(),
              files.size() > 1 ? fmt::format(", {} files", files.size()) : "");
    const auto obtain = [&](RemoteFile file) {
      if (address.has_checksum()) file.checksum = address.checksum;
      return file.fetch ? checked(file, file.fetch(file.request.patience))
                        : cache_.blob(file, below(store->identity(), file.name), config_.refresh);
    };
    return make_tree(cache_, key, {{"address", address.name()}, {"version", version_of(files)}},
                     [&](const fs::path& tree, Json& notes) {
                       const bool has_unpacked = assemble(address, files, wanted, tree, obtain);
                       notes["revision"] = store->revision();
                       return has_unpacked;
                     });
  } catch (const WrongChecksum& error) {
    if (address.has_checksum()) throw InputError("{}", error.what());
    throw;
  } catch (const http::Unreachable& error) {
    throw InputError("{}; it is not in the cache {}", error.what(), cache_.folder().string());
  }
}

}  // namespace nlptrain::remote
