#pragma once

#include "../pattern.h"
#include "splitter.h"

namespace nlptrain::text {

/// What becomes of a match.
enum class Behaviour : std::uint8_t {
  kRemoved,
  kIsolated,
  kMergedWithPrevious,
  kMergedWithNext,
  kContiguous,  ///< Isolated, together with the matches that touch it.
};

/// The `behavior` of a step, by default `Isolated`.
Behaviour behaviour_of(const LargeJson& step);

/// Cuts text at the pattern's matches or, if `inverted`, at the gaps between them.
Splitter::Stage pattern_stage(SharedPattern pattern, Behaviour behaviour, bool inverted = false);

}  // namespace nlptrain::text
