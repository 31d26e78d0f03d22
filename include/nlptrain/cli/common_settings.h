#pragma once

#include <optional>
#include <string>
#include <vector>
#include "nlptrain/cli/deadlines.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/ops/device_config.h"
#include "nlptrain/tasks/settings.h"
#include "nlptrain/tools/bench/config.h"
#include "nlptrain/tools/sweep/config.h"

namespace nlptrain::cli {

/// The settings that every task has.
struct CommonSettings : tasks::RunSettings {
  std::string task;
  std::string output_dir;
  std::string cache_dir;
  std::filesystem::path token_cache;  ///< Follows from `cache_dir`, as `sources.cache` does.
  remote::Config sources;
  records::Dialect dialect;
  std::optional<double> max_unknown;
  std::vector<std::string> keep;
  bool is_resuming = false;
  std::string copy_to;
  bool export_zip = false;
  ops::DeviceConfig hardware;
  std::optional<std::int64_t> threads;
  double rank_timeout = comm::kDefaultRankTimeout;
  Deadlines deadlines;
  sweep::Config sweep;
  bench::Config bench;
};

/// "bench" or "sweep" if only that command heeds the key, and else nothing. Other commands allow
/// such a key in a file, and leave it out of what they save.
std::string_view command_of_key(const std::string& key);

/// The keys that every task has.
config::Options common_options(CommonSettings& settings);

}  // namespace nlptrain::cli
