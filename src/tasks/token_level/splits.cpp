#include "splits.h"

#include "nlptrain/core/log.h"
#include "nlptrain/data/unknown_tokens.h"

namespace nlptrain::tasks::token_level {

std::vector<SplitSpec> find_splits(const Context& context, const DataConfig& config) {
  if (context.purpose == Purpose::kPredict)
    return {{"test", "--input", context.locate_data("--input", config.test)}};
  std::vector<SplitSpec> splits;
  const bool carves = config.valid_fraction > 0;
  for (const auto& [name, pattern] :
       {std::pair<std::string, std::string>("valid", carves ? config.train : config.valid),
        {"test", config.test},
        {"train", config.train}}) {
    if (pattern.empty() || (name == "train" && context.purpose != Purpose::kTrain)) continue;
    const std::string key = "data." + (carves && name == "valid" ? "train" : name);
    if (pattern == "-" || fs::is_fifo(pattern))
      throw InputError("{}: {} is not a regular file, and a split is read more than once", key,
                       pattern);
    splits.push_back({name, key, context.locate_data(key, pattern)});
  }
  return splits;
}

data::PreparedSplit prepare(const Context& context, const SplitSpec& split,
                            const DataConfig& config, const text::Tokenizer& tokenizer,
                            data::Preparation preparation) {
  preparation.name = split.is_new_text() ? "input" : split.name;
  preparation.recipe += to_line({tokenizer.fingerprint(), context.dialect.recipe(),
                                 config.skip_bad_rows, split.needs_labels()});
  if (config.limit > 0) preparation.limit = config.limit;
  if (split.needs_labels())
    preparation.carving = {config.valid_fraction, split.name == "valid", preparation.carving.field};
  preparation.transient = split.is_new_text();
  data::PreparedSplit prepared =
      data::prepare_split(context.ranks, preparation, context.cache_folder);

  data::Counts counts = prepared.examples.counts();
  data::UnknownTokens(tokenizer, data::UnknownTokens::Side::kInput)
      .require_few(counts, split.key, context.max_unknown);
  if (counts["tokens"] == 0 && !split.is_new_text())
    throw InputError("{}: {} has no examples with any text", split.key, split.pattern);
  log::info("{}: {} examples; {} unknown tokens", preparation.name, prepared.examples.size(),
            counts["unknown_tokens"]);
  if (counts["skipped"] > 0)
    log::warn("{}: skipped {} bad row(s)", preparation.name, counts["skipped"]);
  return prepared;
}

}  // namespace nlptrain::tasks::token_level
