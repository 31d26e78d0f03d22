#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model_folder.h"
#include "nlptrain/models/bert_config.h"

namespace nlptrain::nn {
class Parameters;
}

/// What all tasks do to get from a config to a model.
namespace nlptrain::tasks {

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
