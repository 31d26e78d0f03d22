#pragma once

#include <functional>
#include <memory>

#include "examples.h"
#include "network.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::seq2seq {

/// A prediction whose example has a reference.
struct Scored {
  std::int64_t example;
  std::string prediction;
  std::string reference;
};

/// What sets one task apart from the other.
struct Rules {
  std::function<Reading(const std::string& split)> reading_of;
  /// Of at least one prediction.
  std::function<Json(const data::TokenCache&, const std::vector<Scored>&)> score;
};

/// Prepares the splits. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, LoadedNetwork network,
                                       const Config& config, const Rules& rules);

}  // namespace nlptrain::tasks::seq2seq
