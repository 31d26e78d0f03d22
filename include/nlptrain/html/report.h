#pragma once

#include <filesystem>
#include <vector>

#include "nlptrain/html/run_record.h"

/// Pages that need no network and run no script.
namespace nlptrain::html {

inline constexpr const char* kReportFile = "report.html";

/// The page of one run, or a comparison of several.
std::string report_of(const std::vector<RunRecord>& runs);

void write_report(const std::filesystem::path& file, const std::vector<RunRecord>& runs);

}  // namespace nlptrain::html
