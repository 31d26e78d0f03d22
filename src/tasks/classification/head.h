#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "labels.h"

namespace nlptrain::tasks::classification {

/// The output layer that a stored model has.
struct StoredHead {
  std::vector<std::string> names;  ///< One per output.
  bool is_regression = false;      ///< Its outputs are numbers, however many.
  bool is_multi = false;           ///< Each output says whether its class applies.

  /// Reads `id2label` from the content of `file`, a `config.json`, for a layer of `outputs` rows.
  static StoredHead from_config(const Json& config, std::size_t outputs, const std::string& file);

  /// Whether the names are `transformers`' placeholders, `LABEL_0` and so on.
  [[nodiscard]] bool is_unnamed() const;
  [[nodiscard]] Labels labels() const;
  /// "a number" or "the classes a, b", for messages.
  [[nodiscard]] std::string describe() const;
};

struct HeadMatch {
  std::vector<std::size_t> rows;  ///< The head's row for each of the data's outputs.
  bool is_guess = false;          ///< Made by position, since the names do not tell.
  bool needs_order = false;  ///< And nor does the order of the classes, unless the user gave it.
};

/// Matches by name, or else by position if one side has no names; `order`, if given, says what the
/// head's outputs then are. Nothing if the head predicts something else.
std::optional<HeadMatch> match_head(const StoredHead& head, const Labels& labels,
                                    const std::vector<Json>& order = {});

/// What ends a complaint about a match that `needs_order`.
inline constexpr const char* kOrderAdvice =
    "which output is which class is not known, so list the classes in the order of the outputs, in "
    "data.classes";

}  // namespace nlptrain::tasks::classification
