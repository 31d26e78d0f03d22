#include "sampling_settings.h"

#include "model_defaults.h"

namespace nlptrain::tasks {

config::Options SamplingSettings::options() {
  using enum config::OnResume;
  return {model_defaults_option(uses_model_defaults_),
          {"generate.temperature", config::number(temperature_), kFree, "0 for greedy"},
          {"generate.top_k", config::whole(sampling_.top_k, 0), kFree,
           "draw among the k likeliest tokens; 0 for all"},
          {"generate.top_p",
           config::number(sampling_.top_p, {.lowest = 1e-9, .below = 1, .includes_bound = true}),
           kFree, "draw among the likeliest tokens that have this probability"},
          {"generate.min_length", config::whole(sampling_.min_length, 0, config::kMaxTokens), kFree,
           "in tokens"},
          {"generate.max_length", config::whole(sampling_.max_length, 1, config::kMaxTokens), kFree,
           "in tokens"}};
}

// The temperature stays unset, so that asking for top-k or top-p later turns sampling on.
void SamplingSettings::settle(const Precedence& precedence) {
  precedence_ = precedence;
  sampling_.temperature = temperature_.value_or(sampling_.top_k > 0 || sampling_.top_p < 1 ? 1 : 0);
  settle_output_lengths(sampling_.min_length, sampling_.max_length, precedence_);
}

void SamplingSettings::adopt_model(const ModelAdvice& advice, bool must_be_implemented) {
  if (!uses_model_defaults_) return;
  const Json& generation = advice.generation;
  if (must_be_implemented)
    refuse_unimplemented(generation,
                         {{"num_beams", 1}, {"no_repeat_ngram_size", 0}, {"min_length", 0}},
                         advice.origin);
  set_unless_given(options(), precedence_, sampling_keys_for(generation), advice.origin);
  sampling_.counts_prompt = precedence_["generate.max_length"] == 0 &&
                            value_at_key(generation, "max_new_tokens").is_null() &&
                            !value_at_key(generation, "max_length").is_null();
  for (const Json& id : value_at_key(generation, "eos_token_id")) {
    if (id.is_number_integer()) sampling_.other_ends.push_back(id);
  }
  settle(Precedence(precedence_));
}

Json SamplingSettings::generation_config() const {
  Json config = {{"max_new_tokens", sampling_.max_length},
                 {"do_sample", sampling_.temperature > 0}};
  if (sampling_.min_length > 0) config["min_new_tokens"] = sampling_.min_length;
  if (sampling_.temperature > 0)
    config.update({{"temperature", sampling_.temperature},
                   {"top_k", sampling_.top_k},
                   {"top_p", sampling_.top_p}});
  return config;
}

}  // namespace nlptrain::tasks
