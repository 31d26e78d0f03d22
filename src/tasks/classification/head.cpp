#include "head.h"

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
  const Json problem = config.value("problem_type", Json());
  const bool is_multi = problem == "multi_label_classification";
  const Json names = config.value("id2label", Json());
  if (!names.is_null() && (!names.is_object() || names.size() != outputs))
    throw InputError("{}: id2label must name the {} output(s) that the weights have", file,
                     outputs);
  StoredHead head{.is_regression = !is_multi && (outputs == 1 || problem == "regression"),
                  .is_multi = is_multi};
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
  if (names.size() == 1 && !is_multi) return {};
  return is_regression ? Labels::numbers(names)
                       : Labels::spelt({names.begin(), names.end()}, is_multi);
}

std::string StoredHead::describe() const {
  if (is_multi) return "any of the classes " + abridge(names);
  if (names.size() == 1) return "a number";
  return (is_regression ? "the numbers " : "the classes ") + abridge(names);
}

std::optional<HeadMatch> match_head(const StoredHead& head, const Labels& labels,
                                    const std::vector<Json>& order) {
  const bool same_count = head.names.size() == labels.outputs();
  HeadMatch in_order{.rows = std::vector<std::size_t>(labels.outputs())};
  std::iota(in_order.rows.begin(), in_order.rows.end(), 0);
  const Labels own = head.labels();
  if (labels.is_number() != own.is_number() || labels.is_multi() != own.is_multi())
    return std::nullopt;
  if (labels.is_number()) {
    if (!same_count) return std::nullopt;
    const std::vector<std::string>& names = labels.number_names();
    return names.empty() ? in_order
                         : match_by_name(head, Labels::spelt({names.begin(), names.end()}))
                               .value_or(in_order);
  }
  // Positions as names say nothing of which classes a larger head shares with the data.
  if (same_count || !own.are_positions()) {
    if (auto match = match_by_name(head, labels)) return match;
  }
  // A head's 1 is never the data's 2, nor its word the data's other word.
  const bool may_pair =
      labels.are_numerals() ? !own.are_numerals() : head.is_unnamed() || own.are_positions();
  if (!same_count || !may_pair) return std::nullopt;
  StoredHead renamed;
  for (const Json& label : order) renamed.names.push_back(label_text(label));
  if (auto match = order.size() == labels.outputs() ? match_by_name(renamed, labels) : std::nullopt)
    return match;
  in_order.is_guess = true;
  in_order.needs_order = !labels.are_positions() && !(head.is_unnamed() && labels.are_numerals());
  return in_order;
}

}  // namespace nlptrain::tasks::classification
