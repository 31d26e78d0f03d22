#pragma once

#include <optional>

#include "nlptrain/train/split.h"

namespace nlptrain::train {

/// A training batch on the host, brought to one of a few shapes by sequences that have no labels.
/// So its loss and gradients are the same. None if the batch cannot take filler.
std::optional<Batch> with_filler(const Batch& batch);

}  // namespace nlptrain::train
