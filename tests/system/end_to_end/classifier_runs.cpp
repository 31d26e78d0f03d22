#include "system/end_to_end/classifier_runs.h"

#include "nlptrain/core/strings.h"

namespace nlptrain::testing {

const fs::path& messages() {
  static const fs::path kFolder = [] {
    const fs::path folder = shared_folder() / "messages";
    run({"init", "classification", folder});
    return folder;
  }();
  return kFolder;
}

std::vector<std::string> message_rows(int count) {
  const std::string file = read_file(messages() / "train.csv");
  const auto lines = split(file, "\n");
  return {lines.begin(), lines.begin() + count + 1};
}

std::string as_file(const std::vector<std::string>& lines) {
  return join(lines, "\n") + "\n";
}

Words classifier_run(const fs::path& output_dir, Flags changes) {
  changes.merge(Flags{{"config", messages() / "config.json"},
                      {"output_dir", output_dir},
                      {"threads", "1"},
                      {"model.layers", "1"},
                      {"model.width", "32"},
                      {"train.lr", "0.005"},
                      {"train.log_every", "1"}});
  return as_arguments(changes);
}

const fs::path& trained_classifier() {
  static const fs::path kFolder = [] {
    const fs::path folder = shared_folder() / "classifier";
    run(classifier_run(folder, {{"train.epochs", "12"}, {"eval.metric", "loss"}}));
    return folder;
  }();
  return kFolder;
}

}  // namespace nlptrain::testing
