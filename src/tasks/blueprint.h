#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "nlptrain/core/file.h"
#include "nlptrain/models/bert_config.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/model_source.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::nn {
class Parameters;
}

/// What all tasks do to get from a config to a model.
namespace nlptrain::tasks {

/// What a model's folder holds besides weights.
struct ModelFolder {
  std::string key;  ///< The config key that names the model, for messages.
  fs::path folder;  ///< Empty for a model from scratch.
  Json stored;      ///< The folder's `config.json`, or an empty object.
  std::shared_ptr<const text::Tokenizer> tokenizer;
  bool has_weights = false;  ///< If not, they are drawn at random.

  [[nodiscard]] bool is_pretrained() const { return !folder.empty(); }
  [[nodiscard]] std::string config_file() const { return folder / "config.json"; }
  /// An InputError if the tokenizer has more tokens than this.
  void require_vocabulary(std::int64_t size) const;
  /// Of the tokenizer, the config and the weights, all of which it reads.
  [[nodiscard]] std::string fingerprint() const;
};

/// Finds the model `name`, downloading it if need be. No name gives no folder. For synthetic data
/// only its config is read. Collective.
ModelFolder open_model_folder(const Context& context, const std::string& name,
                              const std::string& key);
/// Only the `config.json` of `source.pretrained`, or an empty object. Collective.
Json read_model_config(const Context& context, const ModelSource& source);
/// The folder of `source.pretrained`, or no folder and the tokenizer of a model from scratch.
/// Collective.
ModelFolder open_model_source(const Context& context, const ModelSource& source,
                              const std::string& key = "model.pretrained");
/// Finds the file or folder that `data.tokenizer` names.
fs::path locate_tokenizer(const Context& context, const std::string& name);
[[noreturn]] void refuse_other_tokenizer();

/// What a model folder, or the config alone, says about a BERT-family encoder.
struct Blueprint : ModelFolder {
  models::BertConfig encoder;
};

/// Fills in the sizes of a model from scratch. Collective.
Blueprint read_blueprint(const Context& context, ModelSource& source,
                         const std::string& key = "model.pretrained");

/// What an exported encoder's `tokenizer_config.json` needs beside the tokenizer's own settings.
Json tokenizer_settings_for(const models::BertConfig& encoder, const text::Tokenizer& tokenizer);

/// Allocates the parameters and gives all ranks the same weights: from `load`, which only the root
/// calls, or random ones if `files` has none. Collective.
void set_weights(const Context& context, const ModelFolder& files, nn::Parameters& parameters,
                 const std::function<void()>& load);

/// That of `files`, or nothing if the purpose has no use for it. Collective.
std::string fingerprint_for_training(const Context& context, const ModelFolder& files);

/// Settles one size: a stored model's is final, and otherwise the user's beats the default.
void settle_size(const char* key, const std::optional<std::int64_t>& asked, bool is_stored,
                 std::int64_t& size);

void require_heads_divide(const char* key, std::int64_t heads, std::int64_t width);

/// Applies the sizes of `source` to a model's config, and fills in those from scratch.
template <class Shape>
void settle_sizes(ModelSource& source, Shape& shape) {
  const bool pretrained = !source.pretrained.empty();
  settle_size("model.layers", source.layers, pretrained, shape.layers);
  settle_size("model.width", source.width, pretrained, shape.width);
  settle_size("model.heads", source.heads, pretrained, shape.heads);
  if (!pretrained) shape.feed_forward = 4 * shape.width;
  settle_size("model.ff", source.feed_forward, pretrained, shape.feed_forward);
  if (pretrained) return;
  source.layers = shape.layers;
  source.width = shape.width;
  source.heads = shape.heads;
  source.feed_forward = shape.feed_forward;
}

/// Likewise with the dropout, for a model whose heads share its width.
template <class Shape>
void settle_shape(ModelSource& source, Shape& shape) {
  settle_sizes(source, shape);
  require_heads_divide("model.heads", shape.heads, shape.width);
  if (source.dropout) shape.hidden_dropout = shape.attention_dropout = *source.dropout;
}

}  // namespace nlptrain::tasks
