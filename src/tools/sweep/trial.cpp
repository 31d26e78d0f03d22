#include "nlptrain/tools/sweep/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/direction.h"
#include "nlptrain/remote/url.h"

namespace nlptrain::sweep {
namespace {

// Scores on other data, or by another measure, are not to be compared.
bool is_part_of_task(const std::string& key) {
  constexpr std::array kKeys{"data.dir",    "data.train",         "data.valid",
                             "data.label",  "data.source_column", "data.target_column",
                             "eval.metric", "eval.direction"};
  return std::ranges::any_of(
      kKeys, [&](const std::string& one) { return key == one || key.starts_with(one + "."); });
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : to_line(value);
}

// Of a path or an address, the last part.
std::string name_part(const std::string& key, const Json& value) {
  constexpr std::size_t kLongest = 40;
  std::string path = remote::Url::parse(text_of(value)).path;
  while (path.ends_with('/')) path.pop_back();
  std::string text(split(path, "/").back().substr(0, kLongest));
  std::ranges::replace_if(
      text, [](char c) { return !is_ascii_alphanumeric(c) && c != '.' && c != '_'; }, '-');
  return fmt::format("_{}={}", key.substr(key.find('.') + 1), text);
}

Json setting_in(const Json& results, const char* key) {
  return results.value(Json::json_pointer("/resume/identity") / key, Json());
}

}  // namespace

Trial Trial::describe(const Json& values, const std::string& kind, const std::string& glue,
                      const std::string& hash) {
  constexpr std::size_t kLongestWords = 150;
  constexpr std::size_t kTaskDigits = 4;
  Trial trial{
      .values = remote::without_any_secrets(values), .glue_name = glue, .setting = Json::object()};
  const std::string base = glue.empty() ? kind : glue;
  std::string words;
  std::string task_words;
  Hasher task_hash;
  for (const auto& [key, value] : trial.values.items()) {
    if (key == "task" || key == "data.name") continue;
    words += name_part(key, value);
    if (is_part_of_task(key)) {
      task_words += name_part(key, value);
      task_hash.add(remote::without_signature(text_of(value)));
    } else if (key != "seed") {
      trial.setting[key] = value;
    }
  }
  trial.name = fmt::format("{}{}_{}", base, words.substr(0, kLongestWords), hash);
  trial.task = task_words.empty()
                   ? base
                   : fmt::format("{}{}_{}", base, task_words.substr(0, kLongestWords),
                                 task_hash.hex().substr(0, kTaskDigits));
  return trial;
}

std::string Trial::metric() const {
  const Json chosen = setting_in(results, "eval.metric");
  return chosen.is_string() ? chosen.get<std::string>() : "loss";
}

std::optional<double> Trial::score() const {
  const Json value = results.value(Json::json_pointer("/valid") / metric(), Json());
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

bool Trial::prefers_lower(const std::string& metric) const {
  const Json direction = metric == this->metric() ? setting_in(results, "eval.direction") : Json();
  return direction == "min" || (direction != "max" && metrics::is_lower_better(metric));
}

bool Trial::is_comparable_with(const Trial& other) const {
  constexpr std::array kKeys{"data.valid",         "data.valid_fraction", "data.label",
                             "data.source_column", "data.target_column",  "data.summary_column",
                             "eval.metric",        "eval.direction"};
  return score() && std::ranges::all_of(kKeys, [&](const char* key) {
           return setting_in(results, key) == setting_in(other.results, key);
         });
}

bool Trial::beats(const Trial& other) const {
  const std::optional<double> own = score();
  const std::optional<double> theirs = other.score();
  if (!own || !theirs) return own.has_value();
  if (*own == *theirs)
    return value_at_key(results, "valid.loss") < value_at_key(other.results, "valid.loss");
  return prefers_lower(metric()) ? *own < *theirs : *own > *theirs;
}

std::vector<std::string> tasks_of(const Trials& trials) {
  std::vector<std::string> tasks;
  for (const Trial& trial : trials) {
    if (std::ranges::count(tasks, trial.task) == 0) tasks.push_back(trial.task);
  }
  return tasks;
}

std::vector<const Trial*> ranking(const Trials& trials, const std::string& task) {
  std::vector<const Trial*> finished;
  for (const Trial& trial : trials) {
    if (trial.task == task && trial.state == Trial::State::kFinished) finished.push_back(&trial);
  }
  std::ranges::stable_sort(finished,
                           [](const Trial* one, const Trial* other) { return one->beats(*other); });
  return finished;
}

std::string describe_values(const Json& values) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : values.items()) parts.push_back(key + "=" + text_of(value));
  return join(parts, " ");
}

}  // namespace nlptrain::sweep
