#pragma once

#include <functional>

#include "nlptrain/core/error.h"
#include "nlptrain/core/json.h"
#include "nlptrain/core/log.h"

namespace nlptrain::tasks {

/// Passes a split's records on to be encoded, with a null for each bad row that may be skipped.
class RowSink {
 public:
  RowSink(bool may_skip, const std::function<bool(const Json&)>& sink)
      : may_skip_(may_skip), sink_(sink) {}

  /// The next one's number from 0, skipped ones included.
  [[nodiscard]] std::int64_t row() const { return rows_; }
  [[nodiscard]] bool is_wanted() const { return wanted_; }

  /// Both return whether more are wanted.
  bool take(const Json& record) {
    ++rows_;
    return wanted_ = wanted_ && sink_(record);
  }
  bool skip(const InputError& error) {
    constexpr int kMostShown = 5;
    if (!wanted_) return false;
    if (!may_skip_) throw InputError(error);
    if (skipped_++ < kMostShown) log::warn("skipping {}", error.what());
    return take(Json());
  }

 private:
  bool may_skip_;
  const std::function<bool(const Json&)>& sink_;
  std::int64_t rows_ = 0;
  std::int64_t skipped_ = 0;
  bool wanted_ = true;
};

}  // namespace nlptrain::tasks
