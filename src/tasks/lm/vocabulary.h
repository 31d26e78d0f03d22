#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../blueprint.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/lm/config.h"

namespace nlptrain::tasks::lm {

/// Loads the tokenizer of a model from scratch, or builds it from the training split, and settles
/// the kind of token. The objective must be settled. Collective.
std::shared_ptr<const text::Tokenizer> make_tokenizer(const Context& context, Config& config);

/// Settles the kind of token as a pretrained model's. What contradicts that is an InputError.
void adopt_tokenizer(const Context& context, const ModelFolder& model, Config& config);

/// The token that ends a line or a text, if the vocabulary has one.
std::optional<text::TokenId> end_marker(const text::Tokenizer& tokenizer);

/// The first of `names` that is a special token.
std::optional<text::TokenId> find_special(const text::Tokenizer& tokenizer,
                                          const std::vector<std::string>& names);

/// The distinct characters of the tokens, sorted.
std::string alphabet_of(const text::Tokenizer& tokenizer);

}  // namespace nlptrain::tasks::lm
