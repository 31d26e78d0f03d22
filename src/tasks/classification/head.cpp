#include "nlptrain/tasks/classification/head.h"

#include <algorithm>
#include <numeric>

#include "nlptrain/core/error.h"

namespace nlptrain::tasks::classification {
namespace {

std::string placeholder(std::size_t row) {
  return fmt::format("LABEL_{}", row);
}

std::optional<HeadMatch> match_by_name(const StoredHead& head, const Labels& labels) {
  const std::size_t none = head.names.size();
  std::vector<std::size_t> rows(labels.outputs(), none);
  for (std::size_t row = 0; row < head.names.size(); ++row) {
    const std::optional<std::size_t> position = labels.find(head.names[row]);
    if (position && rows[*position] == none) rows[*position] = row;
  }
  if (std::ranges::count(rows, none) > 0) return std::nullopt;
  return HeadMatch{std::move(rows)};
}

}  // namespace

StoredHead StoredHead::from_config(const Json& config, std::size_t outputs,
                                   const std::string& file) {
  if (config.value("problem_type", Json()) == "multi_label_classification")
    throw InputError("{}: the model gives several labels a text, which is not supported", file);
  const Json names = config.value("id2label", Json());
  if (!names.is_null() && (!names.is_object() || names.size() != outputs))
    throw InputError("{}: id2label must name the {} output(s) that the weights have", file,
                     outputs);
  StoredHead head;
  for (std::size_t row = 0; row < outputs; ++row) {
    const std::string id = std::to_string(row);
    if (!names.is_null() && !names.contains(id))
      throw InputError("{}: id2label has no entry for {}", file, id);
    head.names.push_back(names.is_null() ? placeholder(row) : label_text(names[id]));
  }
  return head;
}

bool StoredHead::is_unnamed() const {
  for (std::size_t row = 0; row < names.size(); ++row) {
    if (names[row] != placeholder(row)) return false;
  }
  return true;
}

Labels StoredHead::labels() const {
  return names.size() == 1 ? Labels() : Labels::spelt({names.begin(), names.end()});
}

std::string StoredHead::describe() const {
  return names.size() == 1 ? "a number" : "the classes " + abridge(names);
}

std::optional<HeadMatch> match_head(const StoredHead& head, const Labels& labels) {
  if (labels.is_number())
    return head.names.size() == 1 ? std::optional(HeadMatch{.rows = {0}}) : std::nullopt;
  const bool same_count = head.names.size() == labels.outputs();
  // Positions as names say nothing of which classes a larger head shares with the data.
  if (same_count || !head.labels().are_positions()) {
    if (auto match = match_by_name(head, labels)) return match;
  }
  // A head's 1 is never the data's 2.
  const bool has_numbers = label_number(head.names.front()).has_value();
  const bool lacks_names =
      head.is_unnamed() || (labels.are_positions() && !has_numbers) ||
      (head.labels().are_positions() && !label_number(labels.classes().front().name));
  if (!same_count || !lacks_names) return std::nullopt;
  HeadMatch match{.rows = std::vector<std::size_t>(labels.outputs()), .is_guess = true};
  std::iota(match.rows.begin(), match.rows.end(), 0);
  return match;
}

}  // namespace nlptrain::tasks::classification
