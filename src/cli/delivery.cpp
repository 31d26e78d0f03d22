#include "delivery.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/tools/report/report.h"

namespace nlptrain::cli {

Delivery::Delivery(const comm::Communicator& ranks, const CommonSettings& settings)
    : ranks_(ranks), folder_(settings.output_dir) {
  comm::on_root(ranks, [&] {
    if (settings.copy_to.empty()) return;
    destination_ = blaming("copy_to", [&] {
      return std::make_unique<remote::Destination>(settings.copy_to, settings.sources);
    });
  });
}

void Delivery::copy(const std::vector<std::string>& entries) const {
  comm::on_root(ranks_, [&] {
    if (!destination_) return;
    std::vector<std::string> names;
    for (const fs::path entry : entries) {
      if (fs::is_regular_file(folder_ / entry)) names.push_back(entry);
      if (!fs::is_directory(folder_ / entry)) continue;
      for (const std::string& name : io::files_below(folder_ / entry))
        names.push_back(entry / name);
    }
    try {
      destination_->copy(folder_, names);
    } catch (const Error& error) {
      throw Error("copy_to: {}; all is still in {}, and the same command tries again", error.what(),
                  folder_.string());
    }
  });
}

std::vector<std::string> run_records_in(const fs::path& folder) {
  return {folder / "config.json", folder / "train.log",   folder / "metrics.jsonl",
          folder / "tensorboard", folder / "predictions", folder / report::kReportFile,
          folder / "results.json"};
}

}  // namespace nlptrain::cli
