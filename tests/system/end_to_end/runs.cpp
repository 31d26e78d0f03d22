#include "system/end_to_end/runs.h"

#include <algorithm>

#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::testing {
namespace {

fs::path make_sample() {
  const fs::path folder = shared_folder() / "sample";
  run({"init", "summarization", folder});
  const std::string train = read_file(folder / "train.jsonl");
  const auto rows = split(train, "\n");
  for (const int count : {5, 7, 60}) {
    write_file(folder / fmt::format("{}.jsonl", count),
               join({rows.begin(), rows.begin() + count}, "\n") + "\n");
  }
  return folder;
}

}  // namespace

const Scratch& shared_folder() {
  static const Scratch kFolder;
  return kFolder;
}

Words as_arguments(const Flags& flags) {
  Words arguments;
  for (const auto& [key, value] : flags) arguments.push_back(fmt::format("--{}={}", key, value));
  return arguments;
}

const fs::path& sample() {
  static const fs::path kSample = make_sample();
  return kSample;
}

Words tiny_run(const fs::path& output_dir, Flags changes) {
  // The rate is constant so that a shorter run is the beginning of a longer one.
  changes.merge(Flags{{"config", sample() / "config.json"},
                      {"output_dir", output_dir},
                      {"threads", "1"},
                      {"model.layers", "1"},
                      {"model.width", "32"},
                      {"model.decoder.layers", "1"},
                      {"model.dropout", "0.1"},
                      {"data.train", sample() / "60.jsonl"},
                      {"data.valid", sample() / "7.jsonl"},
                      {"data.test", sample() / "5.jsonl"},
                      {"train.batch_size", "8"},
                      {"train.max_steps", std::to_string(kTinySteps)},
                      {"train.schedule", "constant"},
                      {"train.lr", "0.003"},
                      {"train.warmup_steps", "5"},
                      {"train.log_every", "1"},
                      {"train.save_every", "10"},
                      {"train.keep_checkpoints", "3"},
                      {"eval.every", "20"},
                      {"eval.metric", "loss"},
                      {"eval.batch_size", "2"}});
  return as_arguments(changes);
}

const FinishedRun& unbroken_run() {
  static const fs::path kFolder = shared_folder() / "unbroken";
  static const FinishedRun kRun{kFolder, run(tiny_run(kFolder), {.ranks = 2})};
  return kRun;
}

const fs::path& memorising_run() {
  static const fs::path kFolder = [] {
    const fs::path folder = shared_folder() / "memorising";
    run(tiny_run(folder, {{"data.train", sample() / "7.jsonl"},
                          {"model.dropout", "0"},
                          {"train.max_steps", "300"},
                          {"train.save_every", "0"},
                          {"eval.every", "300"}}));
    return folder;
  }();
  return kFolder;
}

fs::path copy_of(const fs::path& run_folder, const Scratch& scratch) {
  fs::copy(run_folder, scratch / "copy", fs::copy_options::recursive);
  return scratch / "copy";
}

std::vector<Json> json_lines(const fs::path& path) {
  std::vector<Json> lines;
  const std::string text = read_file(path);
  for (const std::string_view line : split(trim(text), "\n"))
    lines.push_back(parse_json(line, path));
  return lines;
}

std::vector<double> curve(const fs::path& run_folder, const std::string& event,
                          const std::string& field) {
  std::vector<double> values;
  for (const Json& line : json_lines(run_folder / "metrics.jsonl")) {
    if (line.at("event") == event) values.push_back(line.at(field));
  }
  return values;
}

// The norm is compared too, because Adam would hide a gradient that is wrong by a factor.
void expect_the_unbroken_curve(const fs::path& run_folder, std::size_t steps) {
  for (const char* field : {"step", "tokens", "loss", "grad_norm"}) {
    const std::vector<double> expected = curve(unbroken_run().folder, "train", field);
    const std::vector<double> actual = curve(run_folder, "train", field);
    ASSERT_EQ(actual.size(), steps);
    for (std::size_t i = 0; i < steps; ++i)
      ASSERT_NEAR(actual[i], expected.at(i), 1e-4 * expected[i]) << field << " at step " << i + 1;
  }
}

std::string digest_of(const fs::path& file) {
  return Hasher().add_file(file).hex();
}

Words names_in(const fs::path& folder) {
  Words names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::map<std::string, std::string> snapshot_of(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    files[entry.path().lexically_relative(folder)] =
        fmt::format("{} {}", digest_of(entry), entry.last_write_time().time_since_epoch().count());
  }
  return files;
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  return split(text, part).size() - 1;
}

}  // namespace nlptrain::testing
