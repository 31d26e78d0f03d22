#include "task.h"

#include "../seq2seq/task.h"
#include "codec.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/models/bertsumabs.h"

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
  return {
      .format =
          data::article_format(config.columns, purpose == Purpose::kPredict ? kIncidental : need),
      .example_of = example_of,
      .keeps_incomplete = keeps,
      .recipe = {"summarization", config.columns.article, config.columns.summary, needs_summary,
                 config.skip_bad_rows},
      .as_target = [](const std::string& summary) { return Json(text::nonblank_lines(summary)); },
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

// An encoder gets a new decoder.
seq2seq::Writer load_bertsumabs(const Context& context, ModelFolder files,
                                const models::Family& family, Config& config) {
  const bool has_decoder = models::BertSumAbs::is_stored_in(files.stored);
  if (context.purpose != Purpose::kTrain && !has_decoder) {
    throw InputError(
        "model.pretrained: this needs a trained summariser, such as a run's model/ folder, and "
        "\"{}\" has no decoder",
        config.model.pretrained);
  }
  files.least_length = config.data.max_length;
  seq2seq::Writer writer{std::make_unique<Network>(context, files, family, config.model)};
  Network& network = *writer.network;
  comm::on_all(context.ranks, [&] {
    network.extend_to(std::make_shared<models::BertSumAbs>(
        network.parameters(), network.model<models::Encoder>(), files, config.model,
        std::max(config.data.max_target_length, config.search.max_length + 1)));
    writer.codec = blaming(files.is_pretrained() ? files.folder.string() : config.model.tokenizer,
                           [&] { return make_codec(files.tokenizer); });
  });
  network.set_weights(context, [&](const nn::WeightFiles& weights, auto decoder) {
    for (const nn::NamedTensor& tensor : decoder) {
      if (has_decoder) {
        weights.read(tensor.name, tensor.values);
      } else {
        nn::initialise(tensor, context.weights_key());
      }
    }
  });
  if (!has_decoder) network.model<models::BertSumAbs>()->copy_embeddings_to_decoder();
  return writer;
}

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  const ModelFolder files = open_model_source(context, config.model);
  const models::Family& family = files.family({models::Kind::kEncoder, models::Kind::kSeq2Seq});
  seq2seq::Writer writer = family.kind == models::Kind::kEncoder
                               ? load_bertsumabs(context, files, family, config)
                               : seq2seq::load_writer(context, files, config,
                                                      {.prefix = config.data.prefix.value_or(""),
                                                       .sentence_a_line = true});
  return seq2seq::make_task(
      context, std::move(writer), config,
      {std::bind_front(reading_of, std::cref(config), context.purpose),
       std::bind_front(score, config.rouge_tokenizer),
       std::bind_front(seq2seq::rescorer_of<metrics::MeanRouge, metrics::RougeTokenizer>,
                       config.rouge_tokenizer),
       "Lead-3",
       kind(),
       {{"data.article_column", config.columns.article},
        {"data.summary_column", config.columns.summary}}});
}

}  // namespace nlptrain::tasks::summarization
