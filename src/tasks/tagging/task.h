#pragma once

#include "../token_level/config.h"
#include "nlptrain/tasks/registry.h"

namespace nlptrain::tasks::tagging {

struct Config : token_level::Config {
  std::string text_column;
  std::string label_column;
  std::vector<std::string> classes;  ///< The names of tags that the data gives as numbers.
  std::optional<bool> has_crf;       ///< By default, as the stored model.
};

TaskKind kind();

/// Whether a `config.json` is of a tagger with a CRF.
bool has_crf(const Json& model_config);

/// Loads the model and prepares the splits. Fills in what `config` left to the model, and an empty
/// `metric`. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config, std::string& metric);

}  // namespace nlptrain::tasks::tagging
