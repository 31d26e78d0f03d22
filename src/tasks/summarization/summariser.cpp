#include "summariser.h"

#include "../blueprint.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/models/bertsumabs.h"
#include "nlptrain/models/flops.h"
#include "nlptrain/tasks/summarization/codec.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::tasks::summarization {
namespace {

bool has_decoder(const Blueprint& blueprint) {
  return blueprint.stored.contains("decoder");
}

models::DecoderConfig settle_decoder(const Blueprint& blueprint, ModelConfig& model) {
  const bool stored = has_decoder(blueprint);
  models::DecoderConfig decoder;
  if (stored)
    decoder = models::parse_decoder_config(blueprint.stored["decoder"], blueprint.config_file());
  settle_size("model.decoder.layers", model.decoder_layers, stored, decoder.layers);
  settle_size("model.decoder.heads", model.decoder_heads, stored, decoder.heads);
  settle_size("model.decoder.ff", model.decoder_feed_forward, stored, decoder.feed_forward);
  require_heads_divide("model.decoder.heads", decoder.heads, blueprint.encoder.width);
  decoder.dropout = model.dropout.value_or(model.decoder_dropout.value_or(decoder.dropout));

  model.decoder_layers = decoder.layers;
  model.decoder_heads = decoder.heads;
  model.decoder_feed_forward = decoder.feed_forward;
  if (!model.dropout) model.decoder_dropout = decoder.dropout;
  return decoder;
}

models::BertSumAbsConfig settle_shape(const Blueprint& blueprint, Config& config) {
  models::BertSumAbsConfig shape{.encoder = blueprint.encoder};
  if (shape.encoder.family != models::BertFamily::kBert) {
    throw InputError("model.pretrained: BertSumAbs needs a BERT, and model_type is \"{}\"",
                     models::model_type(shape.encoder));
  }
  if (shape.encoder.segments < 2)
    throw InputError(
        "model.pretrained: BertSumAbs needs two segment types, and type_vocab_size is 1");
  shape.decoder = settle_decoder(blueprint, config.model);
  shape.encoder.positions = std::max(shape.encoder.positions, config.data.max_length);
  shape.freeze_encoder = config.model.freeze_encoder;
  shape.target_positions = std::max(config.data.max_target_length, config.search.max_length + 1);
  return shape;
}

Codec codec_of(const Blueprint& blueprint, const ModelConfig& model) {
  return blaming(blueprint.folder.empty() ? model.tokenizer : blueprint.folder.string(),
                 [&] { return Codec(blueprint.tokenizer); });
}

void load_weights(const nn::Parameters& parameters, const Blueprint& blueprint, RandomKey key) {
  const nn::WeightFiles files(blueprint.folder);
  models::Bert::load(parameters, files, blueprint.encoder.positions);
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (models::Bert::owns(tensor)) continue;
    if (has_decoder(blueprint)) {
      files.read(tensor.name, tensor.values);
    } else {
      nn::initialise(tensor, key);
    }
  }
}

class Summariser final : public seq2seq::Network {
 public:
  Summariser(Codec codec, const models::BertSumAbsConfig& shape)
      : codec_(std::move(codec)), shape_(shape), model_(parameters_, shape_) {}

  [[nodiscard]] nn::Parameters& parameters() override { return parameters_; }
  [[nodiscard]] const Codec& codec() const override { return codec_; }
  [[nodiscard]] const models::BertSumAbs& model() const { return model_; }

  [[nodiscard]] at::Tensor decode(const data::PackedPtr& sources,
                                  const data::PackedPtr& targets) const override {
    return model_.decode(with_segments(sources), targets);
  }
  [[nodiscard]] const nn::Linear& output() const override { return model_.output(); }
  [[nodiscard]] nn::BeamCache start_search(const data::PackedPtr& sources,
                                           std::int64_t beams) const override {
    return model_.start_search(with_segments(sources), beams);
  }
  at::Tensor next_logits(nn::BeamCache& cache,
                         const std::vector<std::int64_t>& tokens) const override {
    return model_.next_logits(cache, tokens);
  }

  [[nodiscard]] std::int64_t flops(std::int64_t source_tokens,
                                   std::int64_t target_tokens) const override {
    return models::bertsumabs_flops(shape_.encoder, shape_.freeze_encoder, shape_.decoder,
                                    source_tokens, target_tokens);
  }

  // A decoder block keeps 4 widths more than an encoder block, and a key and a value per source
  // token.
  [[nodiscard]] std::int64_t activations_per_token() const override {
    const models::BertConfig& encoder = shape_.encoder;
    const models::DecoderConfig& decoder = shape_.decoder;
    return std::max(encoder.activations_per_token() + decoder.layers * 2 * encoder.width,
                    decoder.layers * (12 * encoder.width + 2 * decoder.feed_forward));
  }

  void describe(const fs::path& folder) const override {
    // It stays a BERT config, so that `transformers` can load the encoder.
    Json config = models::to_json(shape_.encoder);
    config.update({{"architectures", Json::array({"BertSumAbs"})},
                   {"decoder", models::to_json(shape_.decoder)}});
    weights::write_model_config(folder, config);
    codec_.tokenizer().save(folder, Json::object());
  }

 private:
  [[nodiscard]] models::Sources with_segments(const data::PackedPtr& tokens) const {
    models::Sources sources{.tokens = tokens};
    for (std::int64_t sequence = 0; sequence < tokens->sequences(); ++sequence) {
      const auto first = tokens->ids.begin() + tokens->offsets[sequence];
      codec_.append_segments({first, first + tokens->length(sequence)}, sources.segments);
    }
    return sources;
  }

  Codec codec_;
  models::BertSumAbsConfig shape_;
  nn::Parameters parameters_;
  models::BertSumAbs model_;
};

}  // namespace

seq2seq::LoadedNetwork load_summariser(const Context& context, Config& config) {
  const Blueprint blueprint = read_blueprint(context, config.model);
  std::unique_ptr<Summariser> summariser;
  comm::on_all(context.ranks, [&] {
    if (context.purpose != Purpose::kTrain && !has_decoder(blueprint)) {
      throw InputError(
          "model.pretrained: this needs a trained summariser, such as a run's model/ folder, and "
          "\"{}\" has no decoder",
          config.model.pretrained);
    }
    const models::BertSumAbsConfig shape = settle_shape(blueprint, config);
    summariser = std::make_unique<Summariser>(codec_of(blueprint, config.model), shape);
  });
  nn::Parameters& parameters = summariser->parameters();
  set_weights(context, blueprint, parameters,
              [&] { load_weights(parameters, blueprint, context.weights_key()); });
  if (!has_decoder(blueprint)) summariser->model().copy_embeddings_to_decoder();
  return {std::move(summariser), fingerprint_for_training(context, blueprint)};
}

}  // namespace nlptrain::tasks::summarization
