#pragma once

#include <memory>
#include <string>
#include <vector>

#include "../model_folder.h"
#include "config.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks::lm {

/// Loads the tokenizer of a model from scratch, or builds it from the training split, and settles
/// the kind of token. The objective must be settled. Collective.
std::shared_ptr<const text::Tokenizer> make_tokenizer(const Context& context, Config& config);

/// Settles the kind of token as a pretrained model's. What contradicts that is an InputError.
void adopt_tokenizer(const Context& context, const ModelFolder& model, Config& config);

/// The training split's words that come `min_count` times or more, the commonest first; or with
/// `characters`, all its characters. They are counted once, and then found in the cache.
/// Collective.
std::vector<std::string> training_words(const Context& context, const DataConfig& config,
                                        bool characters);

}  // namespace nlptrain::tasks::lm
