#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>

#include "nlptrain/tools/sweep/folder.h"

namespace nlptrain::sweep {

/// How one attempt at a trial ended. With neither results nor an error, it was stopped.
struct Report {
  std::size_t trial = 0;
  Json results;
  std::string error;
  std::string host;
  double seconds = 0;

  [[nodiscard]] Json to_json() const { return Json::array({trial, results, error, host, seconds}); }
  static Report from_json(const Json& sent) {
    return {sent[0], sent[1], sent[2], sent[3], sent[4]};
  }
};

/// Hands out the waiting trials, and records and logs what becomes of them.
class Ledger {
 public:
  /// Trials go out longest first. Those that failed in an earlier launch come last, so that they
  /// cannot use up every launch.
  Ledger(Trials& trials, const Folder& folder, Keep keep);

  std::optional<std::size_t> next(const std::string& host);
  void record(const Report& report);

  [[nodiscard]] std::size_t count(Trial::State state) const;

 private:
  Trials& trials_;
  const Folder& folder_;
  Keep keep_;
  std::deque<std::size_t> queue_;
};

}  // namespace nlptrain::sweep
