#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/json.h"
#include "nlptrain/data/token_cache.h"

namespace nlptrain::data {

/// One side of a file's records, of which about `fraction` are held out. A record goes by its text
/// alone, so one that repeats is never on both sides.
struct Carving {
  double fraction = 0;
  bool is_held_out = false;
  std::size_t field = 0;  ///< Of a record, which is a list: the text that decides.

  [[nodiscard]] bool takes(const Json& record) const;
};

/// How a task turns its files into cached examples.
struct Preparation {
  std::string name;  ///< Of the split, for the log.
  /// Root only: the files that `read` will read, whose content keys the cache.
  std::function<std::vector<fs::path>()> list_files;
  /// Root only: passes each raw record on, until that returns false. Returns what is to be logged
  /// of the files whenever the split is used.
  std::function<std::string(const std::function<bool(const Json&)>&)> read;
  /// On any rank and thread. May tally into its second argument, or drop the record.
  std::function<std::optional<CachedExample>(const Json&, Counts&)> encode;
  /// Whatever else decides the result, such as the tokenizer's fingerprint and length limits.
  std::string recipe;
  /// How many records to take from the start.
  std::optional<std::int64_t> limit;
  /// Which of those to keep.
  Carving carving;
  /// For input that is used once: leave no cache behind.
  bool transient = false;
};

struct PreparedSplit {
  TokenCache examples;
  std::string
      fingerprint;  ///< Of the files' content, the limit and the carving; not of their names.
};

/// Of the files' content and kinds; not of their names.
std::string fingerprint_files(const std::vector<fs::path>& files);

/// Opens the split's cache in `cache_folder`. If it is missing or damaged, it is built first: the
/// root reads a block at a time and all ranks and threads encode, going on from where any earlier
/// job came. Nodes that do not share the root's folder get a copy in their own.
PreparedSplit prepare_split(const comm::Communicator& ranks, const Preparation& preparation,
                            const fs::path& cache_folder);

}  // namespace nlptrain::data
