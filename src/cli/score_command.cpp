#include <map>

#include "nlptrain/cli/commands.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/questions.h"
#include "nlptrain/data/tagged_texts.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/metrics/bleu.h"
#include "nlptrain/metrics/entities.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/metrics/squad.h"
#include "nlptrain/records/record_reader.h"
#include "nlptrain/records/text_reader.h"
#include "nlptrain/tasks/score_options.h"
#include "nlptrain/text/sentences.h"

namespace nlptrain::cli {
namespace {

// With `heeds_marks`, a line that marks its sentences becomes a line for each.
std::vector<std::string> read_texts(const fs::path& path, const records::Dialect& dialect,
                                    const std::string& field, bool heeds_marks) {
  std::vector<std::string> texts;
  if (io::format_of(path) == ".jsonl") {
    records::read_json_records(path,
                               [&](const Json& record, const std::string& place) {
                                 if (!record.contains(field) || !record[field].is_string())
                                   throw InputError("{}: no text called \"{}\"", place, field);
                                 texts.push_back(record[field]);
                                 return true;
                               },
                               {.dialect = dialect});
    return texts;
  }
  records::TextReader reader(path, dialect.encoding);
  for (std::string line; reader.read_line(line);) {
    const auto sentences = heeds_marks ? text::marked_sentences(line) : std::nullopt;
    texts.push_back(sentences ? join(*sentences, "\n") : line);
  }
  return texts;
}

template <class Metric, class Tokenizer>
Json score_files(const std::string& predictions_file, const std::string& references_file,
                 const records::Dialect& dialect, Tokenizer tokenizer, bool heeds_marks) {
  std::vector<std::string> predictions =
      read_texts(predictions_file, dialect, "prediction", heeds_marks);
  std::vector<std::string> references =
      read_texts(references_file, dialect, "reference", heeds_marks);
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
  Metric metric(settle_tokenizer(tokenizer, references));
  for (std::size_t i = 0; i < references.size(); ++i) metric.add(predictions[i], references[i]);
  Json scores = metric.scores();
  scores["examples"] = references.size();
  return scores;
}

// Whether the file is a run's predictions.
bool has_field(const fs::path& path, const records::Dialect& dialect, const char* field) {
  bool has = false;
  const auto look = [&](const Json& record, const std::string& /*place*/) {
    has = record.contains(field);
    return false;
  };
  if (io::format_of(path) == ".jsonl") records::read_json_records(path, look, {.dialect = dialect});
  return has;
}

std::vector<data::TaggedText> read_tags(const fs::path& path, const records::Dialect& dialect,
                                        const char* field) {
  std::vector<data::TaggedText> texts;
  const auto take = [&](const data::TaggedText& text) {
    if (text.raw || !text.has_labels)
      throw InputError("{}: expected words with their tags", text.place);
    if (!text.words.empty()) texts.push_back(text);
    return true;
  };
  data::read_tagged_texts(
      {{path}}, {.label_column = has_field(path, dialect, field) ? field : "", .dialect = dialect},
      {take});
  return texts;
}

Json score_entities(const std::string& predictions_file, const std::string& references_file,
                    const records::Dialect& dialect) {
  const auto predictions = read_tags(predictions_file, dialect, "prediction");
  const auto references = read_tags(references_file, dialect, "reference");
  if (predictions.size() != references.size())
    throw InputError("{} has {} texts but {} has {}; they must align", predictions_file,
                     predictions.size(), references_file, references.size());
  if (references.empty()) throw InputError("{}: there is nothing to score", references_file);
  metrics::SchemeSurvey ours;
  metrics::SchemeSurvey theirs;
  for (const data::TaggedText& text : predictions) ours.add(text.tags);
  for (const data::TaggedText& text : references) theirs.add(text.tags);
  metrics::EntityScores total;
  for (std::size_t i = 0; i < references.size(); ++i) {
    if (predictions[i].words.size() != references[i].words.size())
      throw InputError("{} has {} words but {} has {}; they must align", predictions[i].place,
                       predictions[i].words.size(), references[i].place,
                       references[i].words.size());
    total.add(metrics::converted(predictions[i].tags, ours.scheme(), theirs.scheme()),
              references[i].tags);
  }
  Json scores = total.scores();
  scores["examples"] = references.size();
  return scores;
}

// A question without an id goes by its place.
std::string key_of_question(const Json& id, std::size_t place) {
  if (id.is_null()) return fmt::format("number {}", place + 1);
  return id.is_string() ? id.get<std::string>() : to_line(id);
}

std::map<std::string, std::string> read_answers(const fs::path& path,
                                                const records::Dialect& dialect) {
  std::map<std::string, std::string> answers;
  const auto add = [&](const std::string& key, const Json& answer, const std::string& place) {
    if (!answer.is_string()) throw InputError("{}: the prediction for {} must be text", place, key);
    if (!answers.emplace(key, answer).second)
      throw InputError("{}: a second prediction for {}", place, key);
    return true;
  };
  if (io::format_of(path) == ".jsonl") {
    records::read_json_records(path,
                               [&](const Json& record, const std::string& place) {
                                 return add(
                                     key_of_question(record.value("id", Json()), answers.size()),
                                     record.value("prediction", Json()), place);
                               },
                               {.dialect = dialect});
    return answers;
  }
  const Json by_id = read_json_object(path);
  for (const auto& [id, answer] : by_id.items()) add(id, answer, path);
  return answers;
}

Json score_answers(const std::string& predictions_file, const std::string& references_file,
                   const records::Dialect& dialect) {
  const std::map<std::string, std::string> predictions = read_answers(predictions_file, dialect);
  std::vector<std::pair<std::string, std::vector<std::string>>> references;
  bool is_version_2 = false;
  const auto take = [&](const data::Question& question) {
    if (!question.answers) throw InputError("{}: it has no answers", question.place);
    std::vector<std::string> texts;
    for (const data::Answer& answer : *question.answers) texts.push_back(answer.text);
    is_version_2 = is_version_2 || texts.empty();
    references.emplace_back(key_of_question(question.id, references.size()), texts);
    return true;
  };
  data::read_questions({{references_file}},
                       {.dialect = dialect, .answers = data::Role::Need::kAnswer, .is_key = true},
                       {take});
  metrics::SquadScores total;
  std::size_t missing = 0;
  for (const auto& [key, answers] : references) {
    const auto found = predictions.find(key);
    missing += found == predictions.end() ? 1 : 0;
    total.add(found == predictions.end()
                  ? metrics::AnswerScores{.questions = 1}
                  : metrics::AnswerScores::of(found->second, answers, is_version_2),
              !answers.empty());
  }
  if (missing == references.size())
    throw InputError("{}: it has no prediction for any question of {}", predictions_file,
                     references_file);
  if (missing > 0) log::warn("{} question(s) have no prediction, and score 0", missing);
  Json scores = total.scores();
  scores["examples"] = references.size();
  return scores;
}

}  // namespace

void score_command(const Invocation& invocation) {
  const auto& arguments = invocation.arguments;
  const std::string& metric = arguments.at("metric");
  if (metric != "rouge" && metric != "bleu" && metric != "entities" && metric != "squad")
    throw InputError("--metric: expected rouge, bleu, entities or squad, got \"{}\"", metric);
  const records::Dialect dialect = settings_in(invocation.overrides).dialect;
  auto rouge = metrics::RougeTokenizer::kAuto;
  auto bleu = metrics::BleuTokenizer::kAuto;
  for (const config::Option& option :
       {tasks::rouge_tokenizer_option(rouge), tasks::bleu_tokenizer_option(bleu)})
    blaming("--" + option.key,
            [&] { option.binding.set(invocation.overrides.value(option.key, Json())); });
  const std::string& predictions = arguments.at("predictions");
  const std::string& references = arguments.at("references");
  const auto score = [&] {
    if (metric == "entities") return score_entities(predictions, references, dialect);
    if (metric == "squad") return score_answers(predictions, references, dialect);
    return metric == "rouge" ? score_files<metrics::MeanRouge>(predictions, references, dialect,
                                                               rouge, /*heeds_marks=*/true)
                             : score_files<metrics::CorpusBleu>(predictions, references, dialect,
                                                                bleu, /*heeds_marks=*/false);
  };
  comm::on_root(invocation.ranks, [&] { write_file("-", to_line(score()) + "\n"); });
}

}  // namespace nlptrain::cli
