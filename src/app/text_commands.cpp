// The commands that need no model: tokenize and score.

#include "nlptrain/app/commands.h"
#include "nlptrain/app/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/io/record_reader.h"
#include "nlptrain/io/text_reader.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/text/sentences.h"
#include "nlptrain/text/tokenizer_files.h"

namespace nlptrain::app {
namespace {

// Each with a sentence a line, where the file marks sentences.
std::vector<std::string> read_summaries(const fs::path& path, const std::string& field) {
  std::vector<std::string> summaries;
  if (io::format_of(path) == ".jsonl") {
    io::read_json_records(path, [&](const Json& record, const std::string& place) {
      if (!record.contains(field) || !record[field].is_string())
        throw InputError("{}: no text called \"{}\"", place, field);
      summaries.push_back(record[field]);
      return true;
    });
    return summaries;
  }
  io::TextReader reader(path);
  for (std::string line; reader.read_line(line);) {
    const auto sentences = text::marked_sentences(line);
    summaries.push_back(sentences ? join(*sentences, "\n") : line);
  }
  return summaries;
}

Json score_rouge(const std::string& predictions_file, const std::string& references_file) {
  std::vector<std::string> predictions = read_summaries(predictions_file, "prediction");
  std::vector<std::string> references = read_summaries(references_file, "reference");
  // A blank prediction counts, but blank lines after the last reference are only an editor's.
  while (
      !references.empty() && trim(references.back()).empty() &&
      (references.size() > predictions.size() || trim(predictions[references.size() - 1]).empty()))
    references.pop_back();
  while (predictions.size() > references.size() && trim(predictions.back()).empty())
    predictions.pop_back();
  if (predictions.size() != references.size()) {
    throw InputError("{} has {} lines but {} has {}; they must align", predictions_file,
                     predictions.size(), references_file, references.size());
  }
  if (references.empty()) throw InputError("{}: there is nothing to score", references_file);
  metrics::MeanRouge rouge;
  for (std::size_t i = 0; i < references.size(); ++i) rouge.add(predictions[i], references[i]);
  Json scores = rouge.scores();
  scores["examples"] = rouge.count();
  return scores;
}

}  // namespace

void tokenize_command(const Invocation& invocation) {
  if (invocation.arguments.at("model").empty()) throw InputError("--model must not be empty");
  sources::Sources sources(sources_config_in(invocation.overrides));
  const fs::path path =
      sources.model(invocation.ranks, invocation.arguments.at("model"), io::ModelParts::kTokenizer);
  comm::on_root(invocation.ranks, [&] {
    constexpr std::size_t kOutputBlockBytes = 1U << 16U;
    const auto tokenizer = text::load_tokenizer(path);
    io::TextReader input("-");
    OutputFile output("-");
    std::string block;
    for (std::string line; input.read_line(line);) {
      const char* separator = "";
      for (const text::TokenId id : tokenizer->encode(line)) {
        block.append(std::exchange(separator, " ")).append(fmt::format_int(id).c_str());
        if (block.size() >= kOutputBlockBytes) output.write(std::exchange(block, {}));
      }
      block += '\n';
    }
    output.write(block);
  });
}

void score_command(const Invocation& invocation) {
  const auto& arguments = invocation.arguments;
  if (arguments.at("metric") != "rouge")
    throw InputError("--metric: expected rouge, got \"{}\"", arguments.at("metric"));
  comm::on_root(invocation.ranks, [&] {
    write_file(
        "-", to_line(score_rouge(arguments.at("predictions"), arguments.at("references"))) + "\n");
  });
}

}  // namespace nlptrain::app
