#include "nlptrain/app/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/html/report.h"
#include "output_file.h"

namespace nlptrain::app {

void report_command(const Invocation& invocation) {
  const std::vector<std::string>& folders = invocation.repeated;
  fs::path output = fs::path(folders.size() == 1 ? folders.front() : "") / html::kReportFile;
  if (const auto given = invocation.arguments.find("output"); given != invocation.arguments.end())
    output = given->second;
  comm::on_root(invocation.ranks, [&] {
    std::vector<html::RunRecord> runs;
    for (const std::string& folder : folders)
      std::ranges::move(html::read_runs(folder), std::back_inserter(runs));
    check_output_file(output);
    write_output_file(output, html::report_of(runs));
    if (output != "-") log::info("wrote {}", output.string());
  });
}

}  // namespace nlptrain::app
