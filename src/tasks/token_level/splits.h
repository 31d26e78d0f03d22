#pragma once

#include "config.h"
#include "nlptrain/data/preparation.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks::token_level {

/// Where a split's files are, and what it is called.
struct SplitSpec {
  std::string name;
  std::string key;  ///< The config key or flag that names it, for messages.
  std::string pattern;

  [[nodiscard]] bool is_new_text() const { return key == "--input"; }
  [[nodiscard]] bool needs_labels() const { return name != "test"; }
};

/// Those that the purpose reads, the small ones first. Collective.
std::vector<SplitSpec> find_splits(const Context& context, const DataConfig& config);

/// Completes `preparation`, which has the files, the reading, the encoding and the task's own
/// recipe. Then it reads and tokenises the split or finds it in the cache, and checks it.
/// Collective.
data::PreparedSplit prepare(const Context& context, const SplitSpec& split,
                            const DataConfig& config, const text::Tokenizer& tokenizer,
                            data::Preparation preparation);

}  // namespace nlptrain::tasks::token_level
