#pragma once

#include <functional>
#include <memory>

#include "../network.h"
#include "examples.h"
#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/tasks/registry.h"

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
  TaskKind kind;
  Json columns;  ///< The task's keys for them, with their values.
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

/// A `models::Seq2Seq` with its weights, and how its texts become tokens.
struct Writer {
  std::unique_ptr<Network> network;
  std::unique_ptr<const Codec> codec;
};

/// Loads an encoder-decoder. Collective.
Writer load_writer(const Context& context, ModelFolder files, Config& config, const TextForm& form);

/// Prepares the splits. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Writer writer, const Config& config,
                                       const Rules& rules);

}  // namespace nlptrain::tasks::seq2seq
