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
  std::function<metrics::Rescorer(const std::vector<Scored>&)> rescorer;
  std::string baseline_name;  ///< Of the rule that gives each example's `kBaselineText`.
};

/// A metric with the tokenizer that is `wanted`, or that suits these references.
template <class Metric, class Tokenizer>
Metric metric_for(Tokenizer wanted, const std::vector<Scored>& outputs) {
  std::vector<std::string> references;
  references.reserve(outputs.size());
  for (const Scored& output : outputs) references.push_back(output.reference);
  return Metric(settle_tokenizer(wanted, references));
}

template <class Metric, class Tokenizer>
metrics::Rescorer rescorer_of(Tokenizer wanted, const std::vector<Scored>& outputs) {
  std::vector<Metric> items(outputs.size(), metric_for<Metric>(wanted, outputs));
  for (std::size_t i = 0; i < outputs.size(); ++i)
    items[i].add(outputs[i].prediction, outputs[i].reference);
  return metrics::rescorer_by_sums(std::move(items));
}

/// Prepares the splits. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, LoadedNetwork network,
                                       const Config& config, const Rules& rules);

}  // namespace nlptrain::tasks::seq2seq
