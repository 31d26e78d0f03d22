#pragma once

#include <string>

#include "nlptrain/models/registry.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks {

/// What a model's folder holds besides weights.
struct ModelFolder : models::Blueprint {
  std::string key;           ///< The config key that names the model, for messages.
  std::string name;          ///< As the user gave it.
  std::string architecture;  ///< As in a `ModelSource`.

  /// The stored model's family, which must be of one of these kinds, or else that of
  /// `architecture`, or the first kind's default.
  [[nodiscard]] const models::Family& family(const std::vector<models::Kind>& kinds) const;

  /// Of the tokenizer, the config and the weights, all of which it reads.
  [[nodiscard]] std::string fingerprint() const;
};

/// Finds the model `name`, downloading it if need be. No name gives no folder. For synthetic data
/// only its config is read. Collective.
ModelFolder open_model_folder(const Context& context, const std::string& name,
                              const std::string& key);
/// Likewise, without the tokenizer.
ModelFolder open_model_config(const Context& context, const std::string& name,
                              const std::string& key);

/// The folder's `config.json`. A kind of model that nlptrain does not run is an InputError.
Json read_supported_config(const fs::path& folder);

/// The folder of `source.pretrained`, or no folder and the tokenizer of a model from scratch.
/// Collective.
ModelFolder open_model_source(const Context& context, const ModelSource& source,
                              const std::string& key = "model.pretrained");
/// Finds the file or folder that `data.tokenizer` names.
fs::path locate_tokenizer(const Context& context, const std::string& name);
[[noreturn]] void refuse_other_tokenizer();

}  // namespace nlptrain::tasks
