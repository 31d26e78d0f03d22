#include "settings.h"

#include "../model_defaults.h"
#include "nlptrain/models/registry.h"

namespace nlptrain::tasks::seq2seq {
namespace {

using enum config::OnResume;

constexpr std::int64_t kMaxBeam = 1000;

AlignedSplits pair_splits(DataConfig& data) {
  return {{&data.train, &data.valid, &data.test}, "source", "target"};
}

config::Binding early_stopping_binding(decode::EarlyStopping& field) {
  using enum decode::EarlyStopping;
  return {.set =
              [&field](const Json& value) {
                bool is_on = false;
                if (value != "never") config::truth(is_on).set(value);
                field = is_on ? kOn : kOff;
                if (value == "never") field = kNever;
              },
          .get = [&field] { return field == kNever ? Json("never") : Json(field == kOn); },
          .schema = {{"type", Json::array({"boolean", "string"})}, {"pattern", "^never$"}}};
}

config::Options pair_data_options(DataConfig& d) {
  return {
      valid_fraction_option(d.valid_fraction),
      {"data.prefix", config::words(d.prefix), kFixed,
       "text that the model reads before each source"},
      {"data.max_length", config::whole(d.max_length, 3, config::kMaxTokens), kFixed,
       "tokens of an input"},
      {"data.max_target_length", config::whole(d.max_target_length, 3, config::kMaxTokens), kFixed,
       "tokens of a target"},
      {"data.limit", config::whole(d.limit, 0), kFixed,
       "examples to take from each split; 0 for all"},
  };
}

config::Options search_options(decode::SearchConfig& g) {
  return {
      {"generate.beam_size", config::whole(g.beam_size, 1, kMaxBeam), kFree, "1 for greedy search"},
      {"generate.min_length", config::whole(g.min_length, 0, config::kMaxTokens), kFree,
       "in tokens"},
      {"generate.max_length", config::whole(g.max_length, 1, config::kMaxTokens), kFree,
       "in tokens"},
      {"generate.length_penalty", config::number(g.length_penalty, {.lowest = -10, .below = 10}),
       kFree, "higher favours longer outputs"},
      {"generate.no_repeat_ngram", config::whole(g.no_repeat_ngram, 0), kFree,
       "no run of this many words, or tokens, twice; 0 for any"},
      {"generate.early_stopping", early_stopping_binding(g.early_stopping), kFree,
       "true ends a search once all beams have ended; or false, or never"},
      {"generate.first_token", config::whole(g.first_token, 0), kFree,
       "the id that every output must start with"},
      {"generate.force_end", config::truth(g.forces_end), kFree,
       "the last token allowed must be the end marker"},
      {"generate.banned_tokens", config::list(g.banned_tokens), kFree,
       "ids that are never generated"},
      {"generate.renormalize", config::truth(g.renormalises), kFree,
       "share the probability among the allowed tokens"},
  };
}

config::Options student_options(Config& c) {
  return {
      {"model.keep_layers", config::list(c.model.kept_layers), kFixed,
       "start from these encoder layers only, from 0"},
      {"model.decoder.keep_layers", config::list(c.model.kept_decoder_layers), kFixed,
       "likewise, of the decoder"},
      {"distill.teacher", config::words(c.distill.teacher), kFree,
       "a trained model's folder or hub name"},
      {"distill.prefix", config::words(c.distill.prefix), kFixed, "the teacher's data.prefix"},
      {"distill.beam_size", config::whole(c.distill.beam_size, 1), kFixed,
       "the teacher's generate.beam_size"},
  };
}

// A length that the user did not give shrinks to the positions that the model has.
void fit_to_positions(std::int64_t positions, Config& config, Precedence& precedence) {
  for (const auto& [key, length] : {std::pair("data.max_length", &config.data.max_length),
                                    {"data.max_target_length", &config.data.max_target_length},
                                    {"generate.max_length", &config.search.max_length}}) {
    if (*length > positions && precedence[key] > 0)
      throw InputError("{}: it is {}, but the model has positions for {} tokens", key, *length,
                       positions);
    *length = std::min(*length, positions);
  }
}

void adopt_generation(const ModelAdvice& advice, const Json& task_settings,
                      decode::SearchConfig& search, Precedence& precedence) {
  Json generation = advice.generation;
  if (task_settings.contains("max_length")) generation.erase("max_new_tokens");
  if (task_settings.contains("min_length")) generation.erase("min_new_tokens");
  generation.update(task_settings);
  Json keys = take_token_keys(
      generation, generation.value("eos_token_id", advice.config.value("eos_token_id", Json())));
  refuse_unimplemented(generation, {{"do_sample", false}}, advice.origin);
  keys.update(search_keys_for(generation));
  set_unless_given(search_options(search), precedence, keys, advice.origin);
}

}  // namespace

config::Options shared_options(Config& config, SyntheticPlan& synthetic) {
  const config::Options others{
      {"train.label_smoothing", config::number(config.label_smoothing, config::kFraction), kFixed,
       "of the training loss"},
      {"bench.min_target_length", config::whole(synthetic.min_target_length, 3), kFree,
       "likewise, to data.max_target_length"}};
  return config::concatenate({pair_splits(config.data).options(),
                              {model_defaults_option(config.uses_model_defaults)},
                              pair_data_options(config.data),
                              search_options(config.search),
                              student_options(config),
                              bench_length_options(synthetic),
                              others});
}

void settle(Config& config, Precedence& precedence) {
  settle_output_lengths(config.search.min_length, config.search.max_length, precedence);
  pair_splits(config.data).check();
  if (config.data.valid.given() && !keeps_valid_files(config.data.valid_fraction, precedence))
    config.data.valid = {};
  const DistillConfig& distill = config.distill;
  if (distill.teacher.empty() && (distill.prefix || distill.beam_size))
    throw InputError("distill.teacher: missing, though other distill keys are given");
  ModelSource& model = config.model;
  if (model.pretrained.empty() && !(model.kept_layers.empty() && model.kept_decoder_layers.empty()))
    model.pretrained = distill.teacher;
}

void adopt_model(const Context& context, const ModelAdvice& advice, const Json& task_settings,
                 Config& config, Precedence& precedence) {
  config.search.length_offset = 0;
  config.search.ends_at_limit = false;
  const models::Family* family = models::find_family(advice.config);
  std::optional<std::int64_t> positions;
  if (family != nullptr && family->positions != nullptr && !advice.origin.empty())
    positions = family->positions(advice.config, fs::path(advice.origin) / "config.json");
  if (context.purpose != Purpose::kTrain && precedence["data.max_length"] == 0)
    config.data.max_length = advice.max_length.value_or(positions.value_or(config.data.max_length));
  if (config.uses_model_defaults && context.synthetic == nullptr)
    adopt_generation(advice, task_settings, config.search, precedence);
  if (positions) fit_to_positions(*positions, config, precedence);
  if (precedence["generate.min_length"] == 0)
    config.search.min_length = std::min(config.search.min_length, config.search.max_length);
  settle_output_lengths(config.search.min_length, config.search.max_length, precedence);
}

Json generation_config(decode::SearchConfig search, std::int64_t end_token) {
  Json config = {{"num_beams", search.beam_size},
                 {"min_length", search.min_length > 0 ? search.min_length + 1 : 0},
                 {"max_length", search.max_length + 1},
                 {"no_repeat_ngram_size", search.no_repeat_ngram}};
  if (search.first_token) config["forced_bos_token_id"] = *search.first_token;
  if (search.forces_end) config["forced_eos_token_id"] = end_token;
  for (const std::int64_t token : search.banned_tokens)
    config["bad_words_ids"].push_back(Json::array({token}));
  if (search.renormalises) config["renormalize_logits"] = true;
  // `transformers` objects to them in a greedy search.
  if (search.beam_size > 1)
    config.update({{"length_penalty", search.length_penalty},
                   {"early_stopping", early_stopping_binding(search.early_stopping).get()}});
  return config;
}

}  // namespace nlptrain::tasks::seq2seq
