#pragma once

#include "../token_level/windows.h"
#include "nlptrain/models/crf.h"
#include "tag_set.h"

namespace nlptrain::tasks::tagging {

/// What all splits of a run share. It must outlive them.
struct SplitContext {
  const token_level::TokenModel& model;
  const TagSet& tags;
  const models::Crf* crf = nullptr;
  Purpose purpose = Purpose::kTrain;
};

/// Its predictions are written in `scheme`, which is that of its references.
std::unique_ptr<train::Split> make_tagged_split(const SplitContext& context,
                                                const std::string& name,
                                                data::PreparedSplit prepared,
                                                metrics::TagScheme scheme);

}  // namespace nlptrain::tasks::tagging
