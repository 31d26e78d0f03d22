#include "task.h"

#include "../seq2seq/task.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/bleu.h"

namespace nlptrain::tasks::translation {
namespace {

// A pair with an empty side has nothing to teach, but in the other splits it keeps its place.
seq2seq::Reading reading_of(const Config& config, Purpose purpose, const std::string& split) {
  const bool is_training = split == "train";
  const bool needs_target =
      purpose != Purpose::kPredict && (split != "test" || !config.columns.target.empty());
  using enum data::Role::Need;
  const data::Role::Need otherwise = purpose == Purpose::kPredict ? kIncidental : kOptional;
  return {.format = data::translation_format(config.columns, needs_target ? kAnswer : otherwise),
          .example_of =
              [is_training](const data::TextPair& pair) {
                const std::string source = pair.source;
                const std::string target = pair.target;
                return seq2seq::Example{{source}, {target}, {target, is_training ? "" : source}};
              },
          .keeps_incomplete = [is_training](const data::TextPair& /*pair*/,
                                            bool /*has_target*/) { return !is_training; },
          .recipe = {"translation", config.columns.source, config.columns.target, is_training,
                     needs_target},
          .scores_blank_targets = true};
}

Json score(metrics::BleuTokenizer tokenizer, const data::TokenCache& /*pairs*/,
           const std::vector<seq2seq::Scored>& translations) {
  auto bleu = seq2seq::metric_for<metrics::CorpusBleu>(tokenizer, translations);
  for (const seq2seq::Scored& one : translations) bleu.add(one.prediction, one.reference);
  return bleu.scores();
}

}  // namespace

Json settle_direction(const Json& model_config, const Context& context, Config& config) {
  const std::string wanted = ascii_lowercase(
      fmt::format("translation_{}_to_{}", config.columns.source, config.columns.target));
  std::optional<std::string>& prefix = config.data.prefix;
  std::vector<std::string> known;
  const Json tasks = value_at_key(model_config, "task_specific_params");
  for (const auto& [task, settings] : tasks.items()) {
    const Json own = value_at_key(settings, "prefix");
    if (!task.starts_with("translation") || !own.is_string()) continue;
    if (prefix ? trim(*prefix) == trim(own.get_ref<const std::string&>()) : task == wanted) {
      prefix = prefix.value_or(own);
      return settings;
    }
    known.push_back(to_line(own));
  }
  // Training teaches it the direction, with a prefix or without.
  if (!prefix && !known.empty() && context.purpose != Purpose::kTrain) {
    throw InputError(
        R"({}: missing, and this model learnt to translate after {}; give one, or "" for none)",
        context.is_teacher ? "distill.prefix" : "data.prefix", join(known, " or "));
  }
  return Json::object();
}

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  const ModelFolder files = open_model_source(context, config.model);
  config.data.prefix = config.data.prefix.value_or("");
  return seq2seq::make_task(
      context, seq2seq::load_writer(context, files, config, {*config.data.prefix}), config,
      {std::bind_front(reading_of, std::cref(config), context.purpose),
       std::bind_front(score, config.bleu_tokenizer),
       std::bind_front(seq2seq::rescorer_of<metrics::CorpusBleu, metrics::BleuTokenizer>,
                       config.bleu_tokenizer),
       "copy of the source",
       kind(),
       {{"data.source_column", config.columns.source},
        {"data.target_column", config.columns.target}}});
}

}  // namespace nlptrain::tasks::translation
