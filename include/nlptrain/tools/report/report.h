#pragma once

#include <filesystem>
#include <vector>

#include <string_view>
#include "nlptrain/tools/report/run_record.h"

/// Pages that need no network and run no script.
namespace nlptrain::report {

inline constexpr const char* kReportFile = "report.html";
/// Among a run's predictions.
inline constexpr const char* kSamplesFile = "samples.jsonl";

/// How every release's pages begin, and are known.
inline constexpr std::string_view kPageStart = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
)";

/// The page of one run, or a comparison of several.
std::string report_of(const std::vector<RunRecord>& runs);

void write_report(const std::filesystem::path& file, const std::vector<RunRecord>& runs);

}  // namespace nlptrain::report
