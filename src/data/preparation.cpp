#include "nlptrain/data/preparation.h"

#include <exception>
#include <memory>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/remote/node_copies.h"

namespace nlptrain::data {
namespace {

// Raise this when the cache's layout changes. Old caches are then ignored, and rebuilt.
constexpr std::string_view kCacheFormat = "token cache 2";
// Some are named after characters of the text, and the common ones come early.
constexpr std::size_t kMostTallies = 4000;

constexpr std::size_t kShareBytes = std::size_t{1} << 20U;

// A message is CBOR values end to end. Between the marks of an open-ended array they parse as one.
Json unpack(const std::string& message) {
  return Json::from_cbor('\x9f' + message + '\xff');
}

std::string encode_share(const std::string& share, const Preparation& preparation) {
  const Json records = unpack(share);
  std::vector<std::string> results(records.size());
  parallel_each(std::ssize(records), [&](std::int64_t i) {
    Counts counts;
    const auto example = preparation.encode(records[i], counts);
    Json result = Json::array({counts});
    if (example) result.insert(result.end(), {Json(example->tokens), Json(example->texts)});
    Json::to_cbor(result, results[i]);
  });
  return join(results, "");
}

// One round: every rank encodes its share. The root gets the results, in order.
std::vector<std::string> encode_round(const comm::Communicator& ranks,
                                      const Preparation& preparation,
                                      const std::vector<std::string>& shares) {
  const std::string share = ranks.scatter(shares);
  std::string encoded;
  comm::on_all(ranks, [&] { encoded = encode_share(share, preparation); });
  return ranks.gather(encoded);
}

// Announces whether another round follows.
bool another_round(const comm::Communicator& ranks, bool more) {
  ranks.broadcast(std::as_writable_bytes(std::span(&more, 1)), 0);
  return more;
}

class CacheBuilder {
 public:
  CacheBuilder(const comm::Communicator& ranks, const Preparation& preparation,
               const fs::path& path)
      : ranks_(ranks),
        preparation_(preparation),
        writer_(path, preparation.transient ? io::Access::kPrivate : io::Access::kUsual),
        shares_(ranks.size()) {}

  void build() {
    std::int64_t records = 0;
    const std::string note = preparation_.read([&](const Json& record) {
      Json::to_cbor(record, shares_[filling_]);
      if (shares_[filling_].size() >= kShareBytes) ++filling_;
      if (filling_ == shares_.size()) flush();
      return ++records != preparation_.limit;
    });
    flush();
    writer_.finish(counts_, note);
  }

 private:
  void flush() {
    another_round(ranks_, true);
    for (const std::string& message : encode_round(ranks_, preparation_, shares_)) {
      std::vector<CachedExample> examples;
      for (const Json& result : unpack(message)) {
        for (const auto& [name, count] : result[0].items()) {
          if (counts_.size() < kMostTallies || counts_.contains(name))
            counts_[name] += count.get<std::int64_t>();
        }
        if (result.size() > 1) examples.push_back({result[1], result[2]});
      }
      writer_.append(examples);
    }
    shares_.assign(shares_.size(), "");
    filling_ = 0;
  }

  const comm::Communicator& ranks_;
  const Preparation& preparation_;
  TokenCacheWriter writer_;
  std::vector<std::string> shares_;
  std::size_t filling_ = 0;
  Counts counts_;
};

// The root drives, because readers push their records. The others serve rounds until it says stop,
// which it does after a failure too. A failed round has thrown on all ranks, so they go on alike.
void build_cache(const comm::Communicator& ranks, const Preparation& preparation,
                 const fs::path& path) {
  std::exception_ptr failure;
  try {
    if (ranks.is_root()) {
      blaming("cache_dir", [&] { io::make_folder(path.parent_path()); });
      CacheBuilder(ranks, preparation, path).build();
    } else {
      while (another_round(ranks, false)) encode_round(ranks, preparation, {});
    }
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (ranks.is_root() || failure) another_round(ranks, false);
  comm::on_root(ranks, [&] {
    if (failure) std::rethrow_exception(failure);
  });
}

std::string fingerprint_of(const Preparation& preparation) {
  const std::vector<fs::path> files = preparation.list_files();
  if (preparation.transient) return "";
  return Hasher()
      .add(fmt::to_string(preparation.limit.value_or(0)))
      .add(fingerprint_files(files))
      .hex();
}

bool is_intact(const fs::path& path) {
  if (!fs::exists(path)) return false;
  try {
    TokenCache(path).verify();
    return true;
  } catch (const Error& error) {
    log::warn("rebuilding a damaged token cache: {}", error.what());
    return false;
  }
}

}  // namespace

std::string fingerprint_files(const std::vector<fs::path>& files) {
  Hasher hasher;
  for (const fs::path& file : files) {
    if (!fs::is_regular_file(file))
      throw InputError("{}: not a regular file; a split is read more than once", file.string());
    hasher.add(io::format_of(file)).add_file(file);
  }
  return hasher.hex();
}

PreparedSplit prepare_split(const comm::Communicator& ranks, const Preparation& preparation,
                            const fs::path& cache_folder) {
  const std::string fingerprint =
      comm::from_root(ranks, [&] { return fingerprint_of(preparation); });
  io::remove_dead_leftovers(cache_folder);
  std::unique_ptr<io::Staged> transient_file;
  const fs::path path = comm::from_root(ranks, [&] {
    const fs::path named =
        cache_folder /
        (Hasher().add(kCacheFormat).add(preparation.recipe).add(fingerprint).hex() + ".h5");
    if (preparation.transient) transient_file = std::make_unique<io::Staged>(named);
    return transient_file ? transient_file->path() : named;
  });
  const bool cached =
      comm::json_from_root(ranks, [&] { return !preparation.transient && is_intact(path); });
  if (!cached) {
    const Stopwatch watch;
    build_cache(ranks, preparation, path);
    if (!preparation.transient)
      log::info("tokenised into {} in {:.1f} s", path.string(), watch.seconds());
  }

  // Once a transient file is open, its name goes, so that no death can leave it behind.
  const remote::NodeCopy copy = remote::copy_to_nodes(ranks, cache_folder / path.filename(),
                                                      preparation.transient, is_intact);
  std::unique_ptr<TokenCache> examples;
  comm::on_all(ranks, [&] { examples = std::make_unique<TokenCache>(copy.path); });
  if (!examples->note().empty()) log::info("{}: {}", preparation.name, examples->note());
  return {std::move(*examples), fingerprint};
}

}  // namespace nlptrain::data
