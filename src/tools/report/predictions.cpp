#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fields.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/tools/report/report.h"
#include "sections.h"

namespace nlptrain::report {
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

// They are nearly all of a line, and are not shown. Inside a text, a quote has a backslash before
// it.
bool cut_out_probabilities(std::string& line) {
  const std::size_t begin = line.find(R"(,"probabilities":{)");
  if (begin == std::string::npos) return false;
  const std::size_t reference = line.rfind(R"(},"reference":)");
  line.erase(begin, (reference == std::string::npos ? line.size() - 1 : reference + 1) - begin);
  return true;
}

Digest read_predictions(const fs::path& file) {
  Digest digest;
  records::TextReader reader(file);
  for (std::string text; reader.read_line(text);) {
    bool is_class = cut_out_probabilities(text);
    const Json line = parse_json(text, reader.name(), reader.line());
    const Json& reference = field(line, {"reference"});
    const Json& prediction = field(line, {"prediction"});
    if (prediction.is_array()) is_class = false;
    if (is_class && !reference.is_null()) {
      ++digest.counts[{plain(reference), plain(prediction)}];
      ++digest.support[plain(reference)];
      digest.support.try_emplace(plain(prediction));
    }
    if (digest.samples.size() < kMostSamples)
      digest.samples.push_back(
          {plain(field(line, {"index"})), shortened(prediction), shortened(reference)});
    if (!is_class && digest.samples.size() == kMostSamples) break;
  }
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

// The commonest first.
Markup describe_classes(const std::string& split, const Json& classes) {
  constexpr std::size_t kMostRows = 100;
  std::vector<Json> entries(classes.begin(), classes.end());
  std::ranges::stable_sort(entries, std::greater(),
                           [](const Json& entry) { return field(entry, {"support"}); });
  entries.resize(std::min(entries.size(), kMostRows));
  std::vector<Cells> rows;
  rows.reserve(entries.size());
  for (const Json& entry : entries)
    rows.push_back({plain(field(entry, {"label"})), figure(field(entry, {"precision"})),
                    figure(field(entry, {"recall"})), figure(field(entry, {"f1"})),
                    plain(field(entry, {"support"}))});
  if (rows.empty()) return {};
  return tag("h3", split + ": by label") +
         table({"Label", "Precision", "Recall", "F1", "Support"}, rows);
}

Markup describe_samples(const fs::path& file) {
  constexpr std::size_t kMostShown = 20;
  std::vector<Cells> rows;
  records::TextReader reader(file);
  for (std::string text; rows.size() < kMostShown && reader.read_line(text);) {
    const Json line = parse_json(text, reader.name(), reader.line());
    Cells& row = rows.emplace_back();
    for (const char* name : {"prompt", "prediction", "reference"})
      row.emplace_back(shortened(field(line, {name})));
  }
  return tag("h3", "Samples") + table({"Prompt", "Prediction", "Reference"}, rows);
}

}  // namespace

Markup describe_predictions(const RunRecord& run) {
  if (const fs::path samples = run.folder / "predictions" / kSamplesFile; fs::exists(samples))
    return describe_samples(samples);
  Markup content;
  for (const std::string& split : run.scored_splits()) {
    const fs::path file = run.folder / "predictions" / (split + ".jsonl");
    if (!fs::exists(file)) continue;
    content += describe_classes(split, field(run.results, {split, "classes"}));
    if (const Markup mistakes = describe_mistaken_spans(file); !mistakes.empty()) {
      content += tag("h3", split + ": first mistaken spans") + mistakes;
      continue;
    }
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

}  // namespace nlptrain::report
