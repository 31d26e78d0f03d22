#pragma once

#include <mutex>
#include <set>
#include <string>

#include "nlptrain/core/log.h"

namespace nlptrain::records {

/// For a remark on a file, which is opened several times in one run.
inline void warn_once(const std::string& message) {
  static std::mutex mutex;
  static std::set<std::string> said;
  const std::scoped_lock lock(mutex);
  if (said.insert(message).second) log::warn("{}", message);
}

}  // namespace nlptrain::records
