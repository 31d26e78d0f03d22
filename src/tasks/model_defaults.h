#pragma once

#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/tasks/settings.h"

/// From a model's own generation settings, which are those of `transformers`, to config keys.
namespace nlptrain::tasks {

/// Sets those of the keys in `values` that the user did not. `origin` is blamed for a bad value.
void set_unless_given(const config::Options& options, const Precedence& precedence,
                      const Json& values, const std::string& origin);

/// An InputError for a generation setting that would change the output and is not implemented.
/// `others` are such settings too, with the values at which they do nothing.
void refuse_unimplemented(const Json& generation, const Json& others, const std::string& origin);

/// The keys for the tokens that an encoder-decoder's settings force or ban. It takes out of
/// `generation` the settings that they stand for.
Json take_token_keys(Json& generation, const Json& end_token);

/// The keys for an encoder-decoder's search that give what `generate` does with these settings.
/// None if they say nothing of the search.
Json search_keys_for(const Json& generation);

/// Likewise for a causal model's sampling.
Json sampling_keys_for(const Json& generation);

config::Option model_defaults_option(bool& field);

}  // namespace nlptrain::tasks
