#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/tools/check/check.h"

namespace nlptrain::check {
namespace {

constexpr double kWorryingShare = 0.1;

double share_of(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
}

std::string with_share(std::int64_t part, std::int64_t whole) {
  return fmt::format("{} ({:.1f}%)", part, 100 * share_of(part, whole));
}

void examine_tallies(const std::string& name, const train::Split& split, Findings& findings) {
  const Json description = split.description();
  for (const auto& [key, value] : description.items()) {
    const bool is_truncation = key.starts_with("truncated");
    if (!value.is_number() || key == "examples" || (value == 0 && !is_truncation)) continue;
    const std::string words = replace_all(key, "_", " ");
    const std::int64_t whole =
        key.starts_with("unknown_")
            ? description[replace_all(key, "unknown_", "")].get<std::int64_t>()
            : description["examples"].get<std::int64_t>();
    const bool is_part = key != "tokens" && key != "target_tokens" && key != "skipped" &&
                         key != "windows" && !key.starts_with("words") && !key.starts_with("spans");
    findings.facts.push_back(
        fmt::format("  {}: {}", words, is_part ? with_share(value, whole) : to_line(value)));
    if (is_truncation && share_of(value, whole) > kWorryingShare) {
      findings.warnings.push_back(
          fmt::format("{} has {} {}; {} sets the limit", name, with_share(value, whole), words,
                      key == "truncated_targets" ? "data.max_target_length" : "data.max_length"));
    }
  }
}

void examine_labels(const std::string& name, const Json& labels, Findings& findings) {
  constexpr std::size_t kMostShown = 12;
  constexpr std::int64_t kWorryingRatio = 10;
  std::vector<std::pair<std::string, std::int64_t>> classes;
  std::int64_t total = 0;
  for (const auto& [label, count] : labels.items()) {
    classes.emplace_back(utf8_prefix(label, 60), count);
    total += classes.back().second;
  }
  if (classes.empty()) return;
  std::ranges::stable_sort(classes, std::greater(), [](const auto& one) { return one.second; });
  std::vector<std::string> shown;
  for (const auto& [label, count] : std::span(classes).first(std::min(classes.size(), kMostShown)))
    shown.push_back(fmt::format("{:?} {}", label, with_share(count, total)));
  if (classes.size() > kMostShown)
    shown.push_back(fmt::format("and {} more", classes.size() - kMostShown));
  findings.facts.push_back("  labels: " + join(shown, ", "));

  const auto& [commonest, most] = classes.front();
  const auto& [rarest, fewest] = classes.back();
  if (fewest == 0) {
    findings.warnings.push_back(fmt::format("{} has no example of the class {:?}", name, rarest));
  } else if (name == "train" && most >= kWorryingRatio * fewest) {
    findings.warnings.push_back(fmt::format(
        "train has {} examples of {:?} and {} of {:?}, so accuracy says little; see eval.metric",
        most, commonest, fewest, rarest));
  }
}

void examine_split(const std::string& name, const train::Split& split, Findings& findings) {
  const train::Profile profile = split.survey().profile();
  findings.facts.push_back(
      fmt::format("{}: {} examples", name, to_line(split.description()["examples"])));
  for (const auto& [part, lengths] : profile.lengths.items()) {
    findings.facts.push_back(fmt::format("  {} tokens: median {}, 95% at most {}, longest {}", part,
                                         to_line(lengths["median"]), to_line(lengths["p95"]),
                                         to_line(lengths["longest"])));
  }
  examine_tallies(name, split, findings);
  examine_labels(name, profile.labels, findings);
  if (!profile.note.empty()) findings.facts.push_back("  " + profile.note);
}

// Only the held-out digests are kept, so the training split may be of any size.
void examine_overlap(const train::Task& task, const std::vector<std::string>& held_out,
                     Findings& findings) {
  std::unordered_map<std::uint64_t, bool> is_trained_on;
  for (const std::string& name : held_out)
    task.split(name)->survey().digest_inputs(
        [&](std::uint64_t digest) { is_trained_on[digest] = false; });
  task.split("train")->survey().digest_inputs([&](std::uint64_t digest) {
    if (const auto found = is_trained_on.find(digest); found != is_trained_on.end())
      found->second = true;
  });
  for (const std::string& name : held_out) {
    std::int64_t all = 0;
    std::int64_t shared = 0;
    task.split(name)->survey().digest_inputs([&](std::uint64_t digest) {
      ++all;
      if (is_trained_on[digest]) ++shared;
    });
    const std::string text =
        fmt::format("{} of the {} {} of {} are in train too", with_share(shared, all), all,
                    task.split(name)->survey().profile().digested, name);
    findings.facts.push_back("overlap: " + text);
    if (shared > 0) findings.warnings.push_back(text + ", which may flatter its scores");
  }
}

}  // namespace

void examine_data(const train::Task& task, Findings& findings) {
  std::vector<std::string> held_out;
  for (const std::string& name : task.split_names()) {
    if (task.split(name) == nullptr) continue;
    examine_split(name, *task.split(name), findings);
    if (name != "train") held_out.push_back(name);
  }
  if (task.split("train") == nullptr) return;
  if (!held_out.empty()) examine_overlap(task, held_out, findings);
  if (task.split("valid") == nullptr)
    findings.warnings.emplace_back(
        "data.valid is missing, so the last model is kept, not the best");
}

std::string Findings::text() const {
  std::string lines;
  for (const std::string& fact : facts) lines += log::printable(fact) + "\n";
  for (const std::string& warning : warnings) lines += "warning: " + log::printable(warning) + "\n";
  return lines;
}

}  // namespace nlptrain::check
