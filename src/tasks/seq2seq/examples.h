#pragma once

#include <functional>
#include <string>

#include "codec.h"
#include "config.h"
#include "nlptrain/data/preparation.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks::seq2seq {

// The columns of a cached example.
constexpr std::size_t kSourceTokens = 0;
constexpr std::size_t kTargetTokens = 1;  ///< Empty if there is no target.
constexpr std::size_t kReferenceText = 0;
constexpr std::size_t kBaselineText = 1;  ///< What a simple rule would write.
constexpr std::size_t kKeptText = 2;      ///< Only in the input of `nlptrain predict`.

/// What a task makes of a pair as read.
struct Example {
  text::Sentences source;
  text::Sentences target;
  std::vector<std::string> texts;  ///< The reference and the baseline's.
};

/// How one split's files become examples.
struct Reading {
  data::PairFormat format;
  std::function<Example(const data::TextPair&)> example_of;
  /// Asked about each pair with an empty side. It may throw instead.
  std::function<bool(const data::TextPair&, bool has_target)> keeps_incomplete;
  Json recipe;                        ///< Whatever decides what those do.
  bool scores_blank_targets = false;  ///< They are references like any other, unless all are blank.
  /// What a model wrote, as the target of a pair.
  std::function<Json(const std::string&)> as_target = [](const std::string& text) {
    return Json(text);
  };
  // For messages and tallies.
  const char* source_noun = "source";
  const char* target_noun = "target";
  const char* target_nouns = "targets";
  const char* skipped_for = "an empty side";
};

class Teacher;

/// The split's files on this machine. `key` names it in messages. Collective.
data::SplitSource locate_split(const Context& context, const std::string& key,
                               const data::SplitSource& source);

/// Reads and tokenises the split called `name`, or finds it in the cache. With a teacher, the
/// targets are what that wrote. Collective.
data::PreparedSplit prepare_examples(const Context& context, const std::string& name,
                                     const data::SplitSource& source, const Reading& reading,
                                     const DataConfig& config, const Codec& codec,
                                     const Teacher* teacher = nullptr);

/// The examples of the context's `SyntheticPlan`. Collective.
data::PreparedSplit make_up_examples(const Context& context, const DataConfig& config,
                                     const Codec& codec);

}  // namespace nlptrain::tasks::seq2seq
