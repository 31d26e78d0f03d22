#include "model_defaults.h"

#include <algorithm>
#include "nlptrain/core/error.h"

namespace nlptrain::tasks {
namespace {

Json stated(const Json& generation, const char* field, const Json& otherwise = {}) {
  const Json value = generation.value(field, Json());
  return value.is_null() ? otherwise : value;
}

// The older fields count the decoder's start token.
Json new_tokens(const Json& generation, const char* field, const char* older_field) {
  const Json older = stated(generation, older_field);
  return stated(generation, field,
                older.is_number_integer()
                    ? Json(std::max<std::int64_t>(older.get<std::int64_t>() - 1, 0))
                    : older);
}

}  // namespace

void set_unless_given(const config::Options& options, const Precedence& precedence,
                      const Json& values, const std::string& origin) {
  for (const config::Option& option : options) {
    const Json value = values.value(option.key, Json());
    if (value.is_null() || (precedence.contains(option.key) && precedence.at(option.key) > 0))
      continue;
    blaming(origin + ": its setting for " + option.key, [&] { option.binding.set(value); });
  }
}

void refuse_unimplemented(const Json& generation, const Json& others, const std::string& origin) {
  Json idle = {{"repetition_penalty", 1},
               {"encoder_repetition_penalty", 1},
               {"encoder_no_repeat_ngram_size", 0},
               {"num_beam_groups", 1},
               {"typical_p", 1},
               {"min_p", 0},
               {"epsilon_cutoff", 0},
               {"eta_cutoff", 0},
               {"penalty_alpha", 0}};
  for (const char* field :
       {"bad_words_ids", "force_words_ids", "suppress_tokens", "begin_suppress_tokens",
        "sequence_bias", "stop_strings", "forced_bos_token_id", "forced_eos_token_id",
        "exponential_decay_length_penalty"})
    idle[field] = Json::array();
  idle.update(others);
  for (const auto& [field, value] : idle.items()) {
    if (stated(generation, field.c_str(), value) == value) continue;
    throw InputError(
        "{}: it asks to generate with {}, which is not implemented; to do without its settings, "
        "set generate.model_defaults to false",
        origin, field);
  }
}

Json take_token_keys(Json& generation, const Json& end_token) {
  Json keys = {{"generate.first_token", stated(generation, "forced_bos_token_id")},
               {"generate.renormalize", stated(generation, "renormalize_logits")}};
  generation.erase("forced_bos_token_id");
  if (const Json last = stated(generation, "forced_eos_token_id");
      !last.is_null() && (last == end_token || last == Json::array({end_token}))) {
    keys["generate.force_end"] = true;
    generation.erase("forced_eos_token_id");
  }
  const Json words = stated(generation, "bad_words_ids");
  if (words.is_array() && std::ranges::all_of(words, [](const Json& word) {
        return word.is_array() && word.size() == 1;
      })) {
    for (const Json& word : words) keys["generate.banned_tokens"].push_back(word.front());
    generation.erase("bad_words_ids");
  }
  return keys;
}

Json search_keys_for(const Json& generation) {
  constexpr std::array kFields{
      "num_beams",      "min_length",     "min_new_tokens",       "max_length",
      "max_new_tokens", "length_penalty", "no_repeat_ngram_size", "early_stopping"};
  if (std::ranges::all_of(kFields,
                          [&](const char* field) { return stated(generation, field).is_null(); }))
    return Json::object();
  const Json least = new_tokens(generation, "min_new_tokens", "min_length");
  return {{"generate.beam_size", stated(generation, "num_beams", 1)},
          {"generate.min_length", least.is_null() ? Json(0) : least},
          {"generate.max_length", new_tokens(generation, "max_new_tokens", "max_length")},
          {"generate.length_penalty", stated(generation, "length_penalty", 1)},
          {"generate.no_repeat_ngram", stated(generation, "no_repeat_ngram_size", 0)},
          {"generate.early_stopping", stated(generation, "early_stopping", false)}};
}

Json sampling_keys_for(const Json& generation) {
  constexpr int kUsualTopK = 50;
  Json keys = {{"generate.min_length", stated(generation, "min_new_tokens")},
               {"generate.max_length",
                stated(generation, "max_new_tokens", stated(generation, "max_length"))}};
  if (stated(generation, "do_sample") != true) return keys;
  keys.update({{"generate.temperature", stated(generation, "temperature", 1)},
               {"generate.top_k", stated(generation, "top_k", kUsualTopK)},
               {"generate.top_p", stated(generation, "top_p", 1)}});
  return keys;
}

config::Option model_defaults_option(bool& field) {
  return {"generate.model_defaults", config::truth(field), config::OnResume::kFree,
          "take the defaults from the model's own generation settings"};
}

}  // namespace nlptrain::tasks
