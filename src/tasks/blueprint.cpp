#include "blueprint.h"

#include "allocation.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/nn/parameters.h"

namespace nlptrain::tasks {

Blueprint read_blueprint(const Context& context, ModelSource& source, const std::string& key) {
  Blueprint blueprint{open_model_source(context, source, key), {}};
  comm::on_all(context.ranks, [&] {
    models::BertConfig& encoder = blueprint.encoder;
    if (blueprint.is_pretrained()) {
      encoder = models::parse_bert_config(blueprint.stored, blueprint.config_file());
      blueprint.require_vocabulary(encoder.vocabulary);
    } else {
      encoder.vocabulary = blueprint.tokenizer->size();
    }
    settle_shape(source, encoder);
    if (source.dropout && encoder.head_dropout) encoder.head_dropout = source.dropout;
  });
  return blueprint;
}

Json tokenizer_settings_for(const models::BertConfig& encoder, const text::Tokenizer& tokenizer) {
  Json settings = {{"model_max_length", encoder.longest_sequence()}};
  // BERT's tokenizer class would hand the model token types, which DistilBERT does not take.
  if (encoder.family == models::BertFamily::kDistilBert && tokenizer.framing().has_segments)
    settings["tokenizer_class"] = "DistilBertTokenizer";
  return settings;
}

void set_weights(const Context& context, const ModelFolder& files, nn::Parameters& parameters,
                 const std::function<void()>& load) {
  allocate_weights(context, parameters);
  // The root alone, to spare the file system, and because libm's rounding differs between nodes.
  comm::on_root(context.ranks, [&] {
    if (files.has_weights) {
      load();
      return;
    }
    for (const nn::NamedTensor& tensor : parameters.tensors())
      nn::initialise(tensor, context.weights_key());
  });
  nn::broadcast_weights(context.ranks, parameters);
}

std::string fingerprint_for_training(const Context& context, const ModelFolder& files) {
  if (context.purpose != Purpose::kTrain) return "";
  return comm::from_root(context.ranks, [&] { return files.fingerprint(); });
}

void settle_size(const char* key, const std::optional<std::int64_t>& asked, bool is_stored,
                 std::int64_t& size) {
  if (is_stored && asked && *asked != size)
    throw InputError("{}: it is {}, but model.pretrained has {}", key, *asked, size);
  size = asked.value_or(size);
}

void require_heads_divide(const char* key, std::int64_t heads, std::int64_t width) {
  if (width % heads != 0)
    throw InputError("{}: {} does not divide the width, {}", key, heads, width);
}

}  // namespace nlptrain::tasks
