#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config.h"
#include "glue.h"
#include "head.h"
#include "nlptrain/core/file.h"
#include "nlptrain/data/labelled_texts.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks::classification {

struct SplitFiles {
  std::string name;
  data::SplitSource source;
  std::string key;  ///< The config key or flag that led to it, for messages.

  [[nodiscard]] bool needs_labels() const { return name == "train" || name.starts_with("valid"); }
  /// Whether it is the input of `nlptrain predict`.
  [[nodiscard]] bool is_new_text() const { return key == "--input"; }
  /// On the root only.
  [[nodiscard]] data::SplitFiles list() const;
};

/// The data of a run: its files, how to read them and what their labels are.
struct Problem {
  const GlueTask* glue = nullptr;  ///< Null for the user's own data.
  std::vector<SplitFiles> splits;
  data::TextLayout layout;
  Labels labels;
  bool are_flags = false;  ///< A list of labels has a 0 or a 1 for each class.
  /// What the outputs of a head are that does not name them; empty if that is not known.
  std::vector<Json> head_order;
};

/// Finds the files, and the labels from GLUE, the config, the data or the model's `head`, in that
/// order. Fills in what `config` left open. Collective.
Problem define_problem(const Context& context, DataConfig& config,
                       const std::optional<StoredHead>& head);

}  // namespace nlptrain::tasks::classification
