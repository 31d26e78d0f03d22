#include "nlptrain/telemetry/metrics_log.h"

#include <fmt/format.h>

#include <fstream>
#include <optional>

namespace nlptrain::telemetry {
namespace {

// What a kill or a crash leaves of a last line.
bool is_torn(std::string_view line) {
  constexpr std::string_view kStart = R"({"event":)";
  line = line.substr(0, line.find('\0'));
  return line.starts_with(kStart) || kStart.starts_with(line);
}

// Steps never decrease, so what to drop is at the end. Lines that cannot be read stay before it.
fs::path cut_back(const fs::path& path, std::int64_t first_step, bool validates_first) {
  if (!fs::exists(path)) return path;
  std::optional<std::uintmax_t> cut;
  std::uintmax_t offset = 0;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line); offset += line.size() + 1) {
    const Json event = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    const Json step = value_at_key(event, "step");
    const bool is_event = step.is_number_integer();
    const bool is_repeated =
        is_event && (step >= first_step || (validates_first && step == first_step - 1 &&
                                            value_at_key(event, "event") != "train"));
    if (is_repeated || (!is_event && file.eof() && is_torn(line))) {
      cut = cut.value_or(offset);
    } else if (is_event) {
      cut.reset();
    }
  }
  if (cut) {
    fs::resize_file(path, *cut);
  } else if (offset > fs::file_size(path)) {
    OutputFile(path, OutputFile::Mode::kAppend).write("\n");
  }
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

}  // namespace nlptrain::telemetry
