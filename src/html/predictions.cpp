#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fields.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/record_reader.h"
#include "sections.h"

namespace nlptrain::html {
namespace {

constexpr std::size_t kMostSamples = 5;
constexpr std::size_t kMostClassesShown = 20;

using Pair = std::pair<std::string, std::string>;  // The reference, then the prediction.

struct Digest {
  std::vector<Cells> samples;
  std::map<Pair, std::int64_t> counts;          // Only for classes.
  std::map<std::string, std::int64_t> support;  // Of every class that occurs on either side.
};

std::string shortened(const Json& value) {
  constexpr std::size_t kLongestBytes = 1500;
  const std::string text = value.is_number() ? figure(value) : plain(value);
  return text.size() > kLongestBytes ? std::string(utf8_prefix(text, kLongestBytes)) + "…" : text;
}

Digest read_predictions(const fs::path& file) {
  Digest digest;
  io::read_json_records(file, [&](const Json& line, const std::string& /*place*/) {
    const Json& reference = field(line, {"reference"});
    const Json& prediction = field(line, {"prediction"});
    const bool is_class = line.contains("probabilities");
    if (is_class && !reference.is_null()) {
      ++digest.counts[{plain(reference), plain(prediction)}];
      ++digest.support[plain(reference)];
      digest.support.try_emplace(plain(prediction));
    }
    if (digest.samples.size() < kMostSamples)
      digest.samples.push_back(
          {plain(field(line, {"index"})), shortened(prediction), shortened(reference)});
    return is_class || digest.samples.size() < kMostSamples;
  });
  return digest;
}

Markup matrix_of(const Digest& digest) {
  Markup headings = tag("th", "reference ↓ prediction →");
  Markup rows;
  for (const auto& [reference, support] : digest.support) {
    headings += tag("th", reference);
    Markup row = tag("th", reference);
    for (const auto& [prediction, ignored] : digest.support) {
      const auto found = digest.counts.find({reference, prediction});
      const std::int64_t count = found == digest.counts.end() ? 0 : found->second;
      const double share =
          static_cast<double>(count) / static_cast<double>(std::max<std::int64_t>(support, 1));
      const std::string shade =
          fmt::format("background:rgba({},{:.2f})",
                      reference == prediction ? "0,114,178" : "213,94,0", share / 2);
      row += Markup::element("td", {{"style", shade}}, std::to_string(count));
    }
    rows += tag("tr", row) + "\n";
  }
  return tag("div", tag("table", tag("tr", headings) + rows, "matrix"), "scroll");
}

Markup commonest_mistakes(const Digest& digest) {
  std::vector<std::pair<Pair, std::int64_t>> mistakes(digest.counts.begin(), digest.counts.end());
  std::erase_if(mistakes, [](const auto& cell) { return cell.first.first == cell.first.second; });
  std::ranges::stable_sort(mistakes, std::greater(), [](const auto& cell) { return cell.second; });
  mistakes.resize(std::min(mistakes.size(), kMostClassesShown));
  std::vector<Cells> rows;
  rows.reserve(mistakes.size());
  for (const auto& [pair, count] : mistakes)
    rows.push_back({pair.first, pair.second, std::to_string(count)});
  return table({"Reference", "Prediction", "Examples"}, rows);
}

}  // namespace

Markup describe_predictions(const RunRecord& run) {
  Markup content;
  for (const std::string& split : run.scored_splits()) {
    const fs::path file = run.folder / "predictions" / (split + ".jsonl");
    if (!fs::exists(file)) continue;
    const Digest digest = read_predictions(file);
    if (digest.counts.empty()) {
      content += tag("h3", split + ": first outputs") +
                 table({"Index", "Prediction", "Reference"}, digest.samples);
    } else if (digest.support.size() <= kMostClassesShown) {
      content += tag("h3", split + ": confusion matrix") + matrix_of(digest);
    } else {
      content += tag("h3", split + ": commonest mistakes") + commonest_mistakes(digest);
    }
  }
  return content;
}

}  // namespace nlptrain::html
