#include "nlptrain/tools/report/report.h"

#include <fmt/format.h>

#include "nlptrain/io/atomic_file.h"
#include "sections.h"

namespace nlptrain::report {

std::string report_of(const std::vector<RunRecord>& runs) {
  if (runs.size() == 1) return page(runs.front().name(), describe_run(runs.front()));
  return page(fmt::format("{} runs", runs.size()), compare_runs(runs));
}

void write_report(const fs::path& file, const std::vector<RunRecord>& runs) {
  io::write_file_atomically(file, report_of(runs));
}

}  // namespace nlptrain::report
