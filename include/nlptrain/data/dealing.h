#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"

namespace nlptrain::data {

/// A pass of all ranks over records that only the root reads.
struct Dealing {
  std::string activity;  ///< For the lines of progress, as "tokenising train".
  /// On the root: the files, which measure the progress.
  std::vector<fs::path> files;
  /// On the root: passes each record on.
  std::function<void(const std::function<void(const Json&)>&)> read;
  /// On any rank: from a list of records to what the root gets of them. It must not communicate.
  std::function<std::string(const Json&)> work;
  /// On the root: takes those results in the order of the records.
  std::function<void(const std::string&)> take = [](const std::string&) {};
};

/// The root deals out about a megabyte to each rank at a time. If anything throws, all throw.
/// Collective.
void deal_records(const comm::Communicator& ranks, const Dealing& dealing);

/// The list of CBOR values that lie end to end in `message`.
Json unpack_values(const std::string& message);

}  // namespace nlptrain::data
