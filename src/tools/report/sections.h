#pragma once

#include "markup.h"
#include "nlptrain/tools/report/run_record.h"

namespace nlptrain::report {

/// The body of one run's page.
Markup describe_run(const RunRecord& run);
/// The body of a page that sets runs side by side.
Markup compare_runs(const std::vector<RunRecord>& runs);

/// A confusion matrix or sample outputs, for each split that has predictions.
Markup describe_predictions(const RunRecord& run);

/// The first sentences in which a tagger's entities differ from the references; nothing for the
/// predictions of another task.
Markup describe_mistaken_spans(const std::filesystem::path& file);

/// "finished at step 200", or how far it has come.
std::string describe_status(const RunRecord& run);
/// "0.8123 to 0.8561", or a dash.
std::string describe_interval(const RunRecord& run, const std::string& split,
                              const std::string& metric);
/// Empty if the run has no such curve.
Curve curve_of(const RunRecord& run, const std::string& name);

}  // namespace nlptrain::report
