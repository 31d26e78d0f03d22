#include "nlptrain/tasks/summarization/task.h"

#include "../seq2seq/t5_network.h"
#include "../seq2seq/task.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/rouge.h"
#include "summariser.h"

namespace nlptrain::tasks::summarization {
namespace {

constexpr std::size_t kLeadSentences = 3;

seq2seq::Example example_of(const data::TextPair& article) {
  seq2seq::Example example{data::body_sentences(article.source),
                           data::summary_sentences(article.target)};
  const auto lead =
      std::span(example.source).first(std::min(example.source.size(), kLeadSentences));
  example.texts = {join(example.target, "\n"), join({lead.begin(), lead.end()}, "\n")};
  return example;
}

// Only in the test split may examples lack a summary.
seq2seq::Reading reading_of(const Config& config, Purpose purpose, const std::string& split) {
  const bool needs_summary = split != "test";
  const auto keeps = [needs_summary, skips = config.skip_bad_rows](const data::TextPair& article,
                                                                   bool has_summary) {
    if (has_summary || !needs_summary) return true;
    if (skips) return false;
    throw InputError(
        "{}: this example has no summary; data.skip_bad_rows would leave out such examples",
        article.place);
  };
  using enum data::Role::Need;
  const data::Role::Need need = !config.columns.summary.empty() ? kAnswer : kOptional;
  return {.format = data::article_format(config.columns,
                                         purpose == Purpose::kPredict ? kIncidental : need),
          .example_of = example_of,
          .keeps_incomplete = keeps,
          .recipe = {"summarization", config.columns.article, config.columns.summary, needs_summary,
                     config.skip_bad_rows},
          .source_noun = "article",
          .target_noun = "summary",
          .target_nouns = "summaries",
          .skipped_for = "no summary"};
}

Json score(metrics::RougeTokenizer tokenizer, const data::TokenCache& articles,
           const std::vector<seq2seq::Scored>& summaries) {
  auto model = seq2seq::metric_for<metrics::MeanRouge>(tokenizer, summaries);
  metrics::MeanRouge lead = model;
  for (const auto& [example, prediction, reference] : summaries) {
    model.add(prediction, reference);
    lead.add(articles.text(seq2seq::kBaselineText, example), reference);
  }
  Json scores = model.scores();
  scores["lead3"] = lead.scores();
  scores["lead3"].erase("rouge_tokenizer");
  return scores;
}

seq2seq::LoadedNetwork load_t5(const Context& context, Config& config) {
  return seq2seq::load_t5(
      context, seq2seq::read_t5_blueprint(context, config.model, config.model.decoder_layers),
      {.prefix = config.data.prefix.value_or(""), .sentence_a_line = true}, config.data.max_length);
}

}  // namespace

Architecture architecture_of(const Json& model_config) {
  return models::is_t5_config(model_config) ? Architecture::kT5 : Architecture::kBertSumAbs;
}

std::unique_ptr<train::Task> make_task(const Context& context, Architecture architecture,
                                       Config& config) {
  seq2seq::LoadedNetwork network = architecture == Architecture::kT5
                                       ? load_t5(context, config)
                                       : load_summariser(context, config);
  return seq2seq::make_task(
      context, std::move(network), config,
      {std::bind_front(reading_of, std::cref(config), context.purpose),
       std::bind_front(score, config.rouge_tokenizer),
       std::bind_front(seq2seq::rescorer_of<metrics::MeanRouge, metrics::RougeTokenizer>,
                       config.rouge_tokenizer),
       "Lead-3"});
}

}  // namespace nlptrain::tasks::summarization
