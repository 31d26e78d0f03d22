#include "nlptrain/tasks/translation/task.h"

#include "../seq2seq/t5_network.h"
#include "../seq2seq/task.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/bleu.h"

namespace nlptrain::tasks::translation {
namespace {

// A pair with an empty side has nothing to teach, but in the other splits it keeps its place.
seq2seq::Reading reading_of(const Config& config, Purpose purpose, const std::string& split) {
  const bool is_training = split == "train";
  const bool needs_target =
      purpose != Purpose::kPredict && (split != "test" || !config.columns.target.empty());
  return {.format = data::translation_format(config.columns, needs_target),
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

Json score(const data::TokenCache& /*pairs*/, const std::vector<seq2seq::Scored>& translations) {
  metrics::CorpusBleu bleu;
  for (const seq2seq::Scored& one : translations) bleu.add(one.prediction, one.reference);
  return bleu.scores();
}

// The prefix that the model was trained with for these columns, if they are named by language.
std::optional<std::string> own_prefix(const models::T5Config& model,
                                      const data::TranslationColumns& columns) {
  const std::string wanted =
      ascii_lowercase(fmt::format("translation_{}_to_{}", columns.source, columns.target));
  std::vector<std::string> known;
  for (const auto& [task, settings] : model.task_settings.items()) {
    if (!task.starts_with("translation") || !settings.contains("prefix") ||
        !settings["prefix"].is_string())
      continue;
    if (task == wanted) return settings["prefix"];
    known.push_back(to_line(settings["prefix"]));
  }
  if (!known.empty())
    log::warn("data.prefix is not set, and this model learnt to translate after {}",
              join(known, " or "));
  return std::nullopt;
}

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  const seq2seq::T5Blueprint blueprint =
      seq2seq::read_t5_blueprint(context, config.model, config.decoder_layers);
  if (!config.data.prefix && context.synthetic == nullptr)
    config.data.prefix = own_prefix(blueprint.shape, config.columns);
  config.data.prefix = config.data.prefix.value_or("");
  return seq2seq::make_task(
      context, seq2seq::load_t5(context, blueprint, {*config.data.prefix}, config.data.max_length),
      config,
      {std::bind_front(reading_of, std::cref(config), context.purpose), score,
       seq2seq::rescorer_of<metrics::CorpusBleu>, "copy of the source"});
}

}  // namespace nlptrain::tasks::translation
