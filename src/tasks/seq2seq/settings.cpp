#include "settings.h"

#include "../model_defaults.h"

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
      {"data.prefix", config::words(d.prefix), kFixed, "text that T5 reads before each source"},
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
       "no run of this many words, or T5 tokens, twice; 0 for any"},
      {"generate.early_stopping", early_stopping_binding(g.early_stopping), kFree,
       "true ends a search once all beams have ended; or false, or never"},
  };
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
                              bench_length_options(synthetic),
                              others});
}

void settle(Config& config, Precedence& precedence) {
  settle_output_lengths(config.search.min_length, config.search.max_length, precedence);
  pair_splits(config.data).check();
}

void adopt_model(const Context& context, const ModelAdvice& advice, const Json& task_settings,
                 Config& config, Precedence& precedence) {
  config.search.length_offset = 0;
  config.search.ends_at_limit = false;
  if (context.purpose != Purpose::kTrain && precedence["data.max_length"] == 0)
    config.data.max_length = advice.max_length.value_or(config.data.max_length);
  if (!config.uses_model_defaults || context.synthetic != nullptr) return;
  Json generation = advice.generation;
  if (task_settings.contains("max_length")) generation.erase("max_new_tokens");
  if (task_settings.contains("min_length")) generation.erase("min_new_tokens");
  generation.update(task_settings);
  refuse_unimplemented(generation, {{"do_sample", false}}, advice.origin);
  set_unless_given(search_options(config.search), precedence, search_keys_for(generation),
                   advice.origin);
  if (precedence["generate.min_length"] == 0)
    config.search.min_length = std::min(config.search.min_length, config.search.max_length);
  settle_output_lengths(config.search.min_length, config.search.max_length, precedence);
}

Json generation_config(decode::SearchConfig search) {
  Json config = {{"num_beams", search.beam_size},
                 {"min_length", search.min_length > 0 ? search.min_length + 1 : 0},
                 {"max_length", search.max_length + 1},
                 {"no_repeat_ngram_size", search.no_repeat_ngram}};
  // `transformers` objects to them in a greedy search.
  if (search.beam_size > 1)
    config.update({{"length_penalty", search.length_penalty},
                   {"early_stopping", early_stopping_binding(search.early_stopping).get()}});
  return config;
}

}  // namespace nlptrain::tasks::seq2seq
