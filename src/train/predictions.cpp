#include "nlptrain/train/predictions.h"

#include <algorithm>
#include <numeric>
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/progress.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/records/csv_writer.h"

namespace nlptrain::train {

PredictionWriter::PredictionWriter(const Predictor& predictor, Form form, const fs::path& path)
    : predictor_(predictor), form_(form), file_(path) {
  if (form == Form::kNative) file_.write(predictor.native_form().heading);
}

// They go between `index` and the rest.
Json PredictionWriter::with_kept_cells(std::int64_t example, Json own) const {
  const std::string kept = predictor_.kept_cells(example);
  if (kept.empty()) return own;
  Json line = {{"index", own["index"]}};
  const Json cells = Json::parse(kept);
  for (const auto& [name, cell] : cells.items())
    line[own.contains(name) ? "input_" + name : name] = cell;
  for (const auto& [name, value] : own.items()) line[name] = std::move(value);
  return line;
}

std::string PredictionWriter::table_row(Json cells) {
  const char separator = form_ == Form::kCsv ? ',' : '\t';
  std::string text;
  if (columns_.empty()) {
    for (const auto& [name, cell] : cells.items()) columns_.push_back(name);
    text = records::csv_row({columns_.begin(), columns_.end()}, separator);
  }
  std::vector<Json> row;
  row.reserve(columns_.size());
  for (const std::string& name : columns_) row.push_back(std::move(cells[name]));
  if (cells.size() > columns_.size())
    throw InputError(
        "--input: only some rows have an id, and the first has none; write to a .jsonl file");
  return text + records::csv_row(row, separator);
}

std::string PredictionWriter::line_of(std::int64_t example, const Json& prediction) {
  if (form_ == Form::kJsonLines) {
    Json line = predictor_.present(example, prediction);
    if (Json reference = predictor_.reference(example); !reference.is_null())
      line["reference"] = std::move(reference);
    return to_line(with_kept_cells(example, std::move(line))) + "\n";
  }
  if (form_ == Form::kCsv || form_ == Form::kTsv) {
    Json cells = {{"index", example}};
    cells.update(predictor_.cells(example, prediction));
    return table_row(with_kept_cells(example, std::move(cells)));
  }
  std::string line;
  if (const std::string kept = form_ == Form::kNativeWithKept ? predictor_.kept_cells(example) : "";
      !kept.empty()) {
    for (const Json& cell : Json::parse(kept)) {
      std::string text = cell.is_string() ? cell.get<std::string>() : to_line(cell);
      std::ranges::replace_if(text, is_ascii_space, ' ');
      line += text + "\t";
    }
  }
  return log::printable(line + predictor_.native_line(example, prediction)) + "\n";
}

void PredictionWriter::write(const Evaluation& evaluation) {
  constexpr std::size_t kBlockBytes = std::size_t{1} << 18U;
  std::string block;
  for (std::size_t i = 0; i < evaluation.predictions.size(); ++i) {
    if (!predictor_.has_output(evaluation.predictions[i])) continue;
    block += line_of(evaluation.examples[i], evaluation.predictions[i]);
    if (block.size() < kBlockBytes) continue;
    comm::throw_if_stop_requested();
    file_.write(block);
    block.clear();
  }
  file_.write(block);
}

void PredictionWriter::close() {
  if ((form_ == Form::kCsv || form_ == Form::kTsv) && columns_.empty())
    file_.write(records::csv_row({"index", "prediction"}, form_ == Form::kCsv ? ',' : '\t'));
  file_.close();
}

void stream_predictions(const comm::Communicator& ranks, nn::Parameters& parameters,
                        const Split& split, std::int64_t batch_size, PredictionWriter* writer) {
  constexpr std::int64_t kLeastWindow = 1024;

  // Batches follow from the windows, and so not from the rank count.
  const std::int64_t window = (kLeastWindow + batch_size - 1) / batch_size * batch_size;
  ProgressMeter meter("predicting");
  for (std::int64_t done = 0; done < split.size();) {
    data::Indices part(std::min(window * ranks.size(), split.size() - done));
    std::iota(part.begin(), part.end(), done);
    const auto report = [&, before = static_cast<double>(done),
                         size = static_cast<double>(part.size())](double share) {
      meter.update((before + share * size) / static_cast<double>(split.size()));
    };
    done += std::ssize(part);
    const Evaluation evaluation = evaluate(ranks, parameters, split,
                                           {.examples = std::move(part),
                                            .batch_size = batch_size,
                                            .with_scores = false,
                                            .window = window,
                                            .on_progress = report});
    comm::on_root(ranks, [&] { writer->write(evaluation); });
  }
  comm::on_root(ranks, [&] { writer->close(); });
}

}  // namespace nlptrain::train
