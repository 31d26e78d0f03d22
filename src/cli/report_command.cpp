#include "nlptrain/cli/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/tools/report/report.h"
#include "output_file.h"

namespace nlptrain::cli {

void report_command(const Invocation& invocation) {
  const std::vector<std::string>& folders = invocation.repeated;
  fs::path output = fs::path(folders.size() == 1 ? folders.front() : "") / report::kReportFile;
  if (const auto given = invocation.arguments.find("output"); given != invocation.arguments.end())
    output = given->second;
  comm::on_root(invocation.ranks, [&] {
    std::vector<report::RunRecord> records;
    for (const std::string& folder : folders)
      std::ranges::move(report::read_runs(folder), std::back_inserter(records));
    if (!invocation.arguments.contains("output"))
      runs::refuse_foreign(output, runs::is_own_report(output), "--output");
    std::vector<fs::path> read;
    for (const report::RunRecord& run : records) {
      read.insert(read.end(), {run.folder / runs::kConfig, run.folder / runs::kResults,
                               run.folder / runs::kMetrics});
      std::ranges::move(io::files_named_by(run.folder / runs::kPredictions),
                        std::back_inserter(read));
    }
    check_output_file(output, read);
    write_output_file(output, report::report_of(records));
    if (output != "-") log::info("wrote {}", output.string());
  });
}

}  // namespace nlptrain::cli
