#include "nlptrain/report/metrics_log.h"

#include <fmt/format.h>

#include <fstream>

namespace nlptrain::report {
namespace {

// Steps never decrease, so what to keep is a prefix. A torn last line ends it too.
fs::path cut_back(const fs::path& path, std::int64_t first_step, bool validates_first) {
  if (!fs::exists(path)) return path;
  std::uintmax_t kept = 0;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line) && !file.eof(); kept += line.size() + 1) {
    const Json event = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!event.is_object() || event.value("step", first_step) >= first_step) break;
    if (validates_first && event["step"] == first_step - 1 && event.value("event", "") != "train")
      break;
  }
  fs::resize_file(path, kept);
  return path;
}

// Lists, such as a confusion matrix, make no curves.
void add_curves(TensorBoardWriter& curves, const std::string& tag, std::int64_t step,
                const Json& value) {
  if (value.is_number()) curves.add_scalar(tag, step, value);
  if (!value.is_object()) return;
  for (const auto& [name, inner] : value.items())
    add_curves(curves, fmt::format("{}/{}", tag, name), step, inner);
}

}  // namespace

MetricsLog::MetricsLog(const fs::path& run_folder, std::int64_t first_step, bool validates_first)
    : lines_(cut_back(run_folder / "metrics.jsonl", first_step, validates_first),
             OutputFile::Mode::kAppend),
      curves_(run_folder / "tensorboard", first_step) {}

void MetricsLog::record(const std::string& event, std::int64_t step, const Json& fields) {
  Json line = {{"event", event}, {"step", step}};
  line.update(fields);
  lines_.write(to_line(line) + "\n");
  add_curves(curves_, event, step, fields);
}

}  // namespace nlptrain::report
