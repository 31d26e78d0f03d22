#include "nlptrain/data/preparation.h"

#include <memory>

#include "kept_blocks.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/core/random.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/data/dealing.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/remote/node_copies.h"

namespace nlptrain::data {
namespace {

// Raise this when the cache's layout changes. Old caches are then ignored, and rebuilt.
constexpr std::string_view kCacheFormat = "token cache 2";
// Some are named after characters of the text, and the common ones come early.
constexpr std::size_t kMostTallies = 4000;

std::string encode_share(const Preparation& preparation, const Json& records) {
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

// The root's part.
class CacheBuilder {
 public:
  CacheBuilder(const Preparation& preparation, const fs::path& path)
      : preparation_(preparation),
        writer_(path, preparation.transient ? io::Access::kPrivate : io::Access::kUsual),
        blocks_(path) {}

  // The records of kept blocks are read again, because readers cannot start midway.
  void read(const std::function<void(const Json&)>& consume) {
    const std::int64_t kept =
        preparation_.transient ? 0 : blocks_.replay(std::bind_front(&CacheBuilder::append, this));
    if (kept > 0) log::info("tokenising {}: going on after {} records", preparation_.name, kept);
    std::int64_t records = 0;
    std::int64_t taken = 0;
    note_ = preparation_.read([&](const Json& record) {
      if (preparation_.carving.takes(record) && taken++ >= kept) consume(record);
      return ++records != preparation_.limit;
    });
  }

  void take(const std::string& results) {
    const std::int64_t records = append(results);
    if (!preparation_.transient) blocks_.add(results, records);
  }

  void finish() {
    writer_.finish(counts_, note_);
    forget_blocks();
  }

  void forget_blocks() const { blocks_.remove(); }

 private:
  std::int64_t append(const std::string& message) {
    const Json results = unpack_values(message);
    std::vector<CachedExample> examples;
    for (const Json& result : results) {
      for (const auto& [name, count] : result[0].items()) {
        if (counts_.size() < kMostTallies || counts_.contains(name))
          counts_[name] += count.get<std::int64_t>();
      }
      if (result.size() > 1) examples.push_back({result[1], result[2]});
    }
    writer_.append(examples);
    return std::ssize(results);
  }

  const Preparation& preparation_;
  TokenCacheWriter writer_;
  KeptBlocks blocks_;
  Counts counts_;
  std::string note_;
};

void build_cache(const comm::Communicator& ranks, const Preparation& preparation,
                 const std::vector<fs::path>& files, const fs::path& path) {
  std::unique_ptr<CacheBuilder> builder;
  comm::on_root(ranks, [&] {
    blaming("cache_dir", [&] { io::make_folder(path.parent_path()); });
    builder = std::make_unique<CacheBuilder>(preparation, path);
  });
  try {
    deal_records(ranks, {.activity = "tokenising " + preparation.name,
                         .files = files,
                         .read = std::bind_front(&CacheBuilder::read, builder.get()),
                         .work = std::bind_front(encode_share, std::cref(preparation)),
                         .take = std::bind_front(&CacheBuilder::take, builder.get())});
  } catch (const Error& error) {
    comm::on_root(ranks, [&] {
      // Once bad data is mended, its cache will have another name.
      if (dynamic_cast<const InputError*>(&error) != nullptr) builder->forget_blocks();
      builder.reset();
    });
    throw;
  }
  comm::on_root(ranks, [&] { std::exchange(builder, nullptr)->finish(); });
}

std::string fingerprint_of(const Preparation& preparation, const std::vector<fs::path>& files) {
  if (preparation.transient) return "";
  Hasher hasher;
  hasher.add(fmt::to_string(preparation.limit.value_or(0))).add(fingerprint_files(files));
  if (const Carving& carving = preparation.carving; carving.fraction > 0)
    hasher.add(to_line({carving.fraction, carving.is_held_out}));
  return hasher.hex();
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

bool Carving::takes(const Json& record) const {
  if (fraction == 0) return true;
  // A bad row is counted with the training data.
  if (record.is_null()) return !is_held_out;
  return (RandomKey().with(to_line(record.at(field))).fraction() < fraction) == is_held_out;
}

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
  std::vector<fs::path> files;
  const std::string fingerprint = comm::from_root(
      ranks, [&] { return fingerprint_of(preparation, files = preparation.list_files()); });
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
    build_cache(ranks, preparation, files, path);
    if (!preparation.transient)
      log::info("tokenised into {} in {:.1f} s", path.string(), watch.seconds());
  }

  // Once a transient file is open, its name goes, so that no death can leave it behind.
  const remote::NodeCopy copy = remote::copy_to_nodes(ranks, cache_folder / path.filename(),
                                                      preparation.transient, is_intact);
  std::unique_ptr<TokenCache> examples;
  comm::on_all(ranks, [&] { examples = std::make_unique<TokenCache>(copy.path); });
  if (const Carving& carving = preparation.carving; carving.fraction > 0 && examples->size() == 0)
    throw InputError("data.valid_fraction: {} leaves no example to {} on", carving.fraction,
                     carving.is_held_out ? "validate" : "train");
  if (!examples->note().empty()) log::info("{}: {}", preparation.name, examples->note());
  return {std::move(*examples), fingerprint};
}

}  // namespace nlptrain::data
