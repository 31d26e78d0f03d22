#pragma once

#include <string>
#include <vector>

#include "markup.h"
#include "nlptrain/tools/report/run_record.h"

namespace nlptrain::report {

struct Line {
  std::string name;
  std::size_t colour = 0;
  Curve curve;
};

/// Nothing if no line has a point.
Markup line_chart(const std::string& title, const std::vector<Line>& lines, bool with_legend);

/// A dot for each value, on a scale from `lowest` to `highest`.
Markup dot_strip(const std::vector<double>& values, double lowest, double highest,
                 std::size_t colour);

/// A name after a mark of its colour.
Markup legend_entry(const std::string& name, std::size_t colour);

}  // namespace nlptrain::report
