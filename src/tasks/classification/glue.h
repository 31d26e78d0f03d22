#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "labels.h"
#include "nlptrain/data/labelled_texts.h"

namespace nlptrain::tasks::classification {

struct GlueTask {
  std::string name;  ///< As the benchmark spells it.
  data::TextLayout layout;
  /// In the order of Hugging Face's exports, which give a class as its position. None for STS-B.
  std::vector<std::string> class_words;
  /// Whether the original files and the leaderboard have the words, rather than the positions.
  bool uses_words = false;
  /// The official ones. The first picks the best model.
  std::vector<std::string> metrics;

  /// The classes, named as on the leaderboard and spelt in the manner of `example`, a label from
  /// the data or null.
  [[nodiscard]] Labels labels(const Json& example) const;
};

/// The task of this name, in any case and with or without the hyphen; else an InputError.
const GlueTask& find_glue_task(std::string_view name);

/// A task's or a file's name without what spellings differ in: case, hyphens and underscores.
std::string plain_name(std::string_view name);

}  // namespace nlptrain::tasks::classification
