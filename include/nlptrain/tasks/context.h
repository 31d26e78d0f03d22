#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/random.h"
#include "nlptrain/data/columns.h"
#include "nlptrain/records/dialect.h"
#include "nlptrain/remote/sources.h"
#include "nlptrain/train/config.h"

namespace nlptrain::tasks {

enum class Purpose : std::uint8_t {
  kTrain,
  kEvaluate,  ///< The training split is not read, and no weight may be random.
  kPredict,   ///< Likewise, and only the test split is read, once.
};

/// Made-up training examples, for measuring speed. Lengths left unset are the greatest allowed.
struct SyntheticPlan {
  std::int64_t examples = 0;
  std::optional<std::int64_t> vocabulary;  ///< Filled in, unless a tokenizer gives it.
  std::optional<std::int64_t> min_length;
  std::optional<std::int64_t> min_target_length;
};

/// What a task is set up with. It hands `ranks` to loaders, and keeps no hold on it afterwards.
struct Context {
  const comm::Communicator& ranks;
  Purpose purpose = Purpose::kTrain;
  std::int64_t seed = 0;
  std::filesystem::path cache_folder;
  remote::Sources& sources;  ///< Turns the addresses in a config into paths.
  /// If set, the task has random weights and only a training split, and reads no data or weights.
  SyntheticPlan* synthetic = nullptr;
  records::Dialect dialect;  ///< Of all the data's text files.
  train::TrainConfig train;  ///< For how the model is held.
  /// The task will be looked at and not run, so it does no arithmetic and asks no memory for that.
  bool is_dry_run = false;
  bool plans_for_gpus = false;  ///< A dry run on the CPU stands for a run on those.
  /// The model is another's teacher: it is to write for the training split, and reads no other.
  bool is_teacher = false;
  std::optional<double> max_unknown;  ///< Of a split's tokens; by default the usual share.
  data::ColumnNames keep;             ///< What `predict` is asked to copy to its output.

  /// As `data::ColumnChooser` takes them.
  [[nodiscard]] std::optional<data::ColumnNames> kept_columns() const {
    return purpose == Purpose::kPredict ? std::optional(keep) : std::nullopt;
  }

  [[nodiscard]] RandomKey weights_key() const { return RandomKey(seed).with("weights"); }

  /// The local file, folder or glob for the `address` that `key` gives. Collective.
  [[nodiscard]] std::string locate_data(const std::string& key, const std::string& address,
                                        const remote::Wanted& wanted = {}) const {
    return blaming(key, [&] { return sources.data(ranks, address, wanted); });
  }
};

}  // namespace nlptrain::tasks
