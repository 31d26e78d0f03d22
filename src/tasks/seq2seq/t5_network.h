#pragma once

#include <optional>

#include "../blueprint.h"
#include "network.h"
#include "t5_codec.h"

namespace nlptrain::tasks::seq2seq {

/// What a model folder, or the config alone, says about a T5.
struct T5Blueprint : ModelFolder {
  models::T5Config shape;
  bool freezes_encoder = false;
};

/// Fills in the sizes of a model from scratch. Collective.
T5Blueprint read_t5_blueprint(const Context& context, ModelSource& source,
                              std::optional<std::int64_t>& decoder_layers);

/// Sources will have up to `max_length` tokens. Collective.
LoadedNetwork load_t5(const Context& context, const T5Blueprint& blueprint, const T5Text& form,
                      std::int64_t max_length);

}  // namespace nlptrain::tasks::seq2seq
