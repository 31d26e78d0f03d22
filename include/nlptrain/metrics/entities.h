#pragma once

#include <map>

#include "nlptrain/metrics/hits.h"
#include "nlptrain/metrics/tags.h"

namespace nlptrain::metrics {

/// The counts behind the overall scores of tagged texts.
struct TagCounts {
  Hits entities;
  std::int64_t words = 0;
  std::int64_t right_words = 0;

  TagCounts& operator+=(const TagCounts& other);
  /// `f1`, `precision` and `recall` of whole entities, and the words' `accuracy`.
  [[nodiscard]] Json scores() const;
};

/// They equal `seqeval`'s in its default mode.
class EntityScores {
 public:
  /// Both have a tag for each word. Returns the text's own counts.
  TagCounts add(const Tags& prediction, const Tags& reference);

  /// The overall scores, and those of each type as `classes`.
  [[nodiscard]] Json scores() const;

 private:
  TagCounts total_;
  std::map<std::string, Hits> by_type_;
};

}  // namespace nlptrain::metrics
