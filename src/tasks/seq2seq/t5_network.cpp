#include "t5_network.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"
#include "nlptrain/models/flops.h"
#include "nlptrain/models/t5.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::tasks::seq2seq {
namespace {

class T5Network final : public Network {
 public:
  T5Network(const T5Blueprint& blueprint, T5Codec codec)
      : codec_(std::move(codec)),
        shape_(blueprint.shape),
        freezes_encoder_(blueprint.freezes_encoder),
        model_(parameters_, shape_, freezes_encoder_) {}

  [[nodiscard]] nn::Parameters& parameters() override { return parameters_; }
  [[nodiscard]] const Codec& codec() const override { return codec_; }

  [[nodiscard]] at::Tensor decode(const data::PackedPtr& sources,
                                  const data::PackedPtr& targets) const override {
    return model_.decode(sources, targets);
  }
  [[nodiscard]] const nn::Linear& output() const override { return model_.output(); }
  [[nodiscard]] nn::BeamCache start_search(const data::PackedPtr& sources,
                                           std::int64_t beams) const override {
    return model_.start_search(sources, beams);
  }
  at::Tensor next_logits(nn::BeamCache& cache,
                         const std::vector<std::int64_t>& tokens) const override {
    return model_.next_logits(cache, tokens);
  }

  [[nodiscard]] std::int64_t flops(std::int64_t source_tokens,
                                   std::int64_t target_tokens) const override {
    return models::t5_flops(shape_, freezes_encoder_, source_tokens, target_tokens);
  }

  // A source token also has a key and a value in each decoder block.
  [[nodiscard]] std::int64_t activations_per_token() const override {
    const std::int64_t attention = shape_.attention_width();
    const std::int64_t block =
        4 * shape_.width + 4 * attention + (shape_.gated ? 3 : 2) * shape_.feed_forward;
    return std::max(shape_.layers * block + shape_.decoder_layers * 2 * attention,
                    shape_.decoder_layers * (block + 2 * shape_.width + 2 * attention));
  }

  void describe(const fs::path& folder) const override {
    weights::write_model_config(folder, models::to_json(shape_));
    codec_.tokenizer().save(folder, Json::object());
  }

 private:
  T5Codec codec_;
  models::T5Config shape_;
  bool freezes_encoder_;
  nn::Parameters parameters_;
  models::T5 model_;
};

models::T5Config shape_for(const text::Tokenizer& tokenizer) {
  const text::TokenIds& after = tokenizer.framing().after;
  const text::TokenId pad = tokenizer.find("<pad>").value_or(tokenizer.find("[PAD]").value_or(0));
  return {.vocabulary = tokenizer.size(),
          .pad_id = pad,
          .start_id = pad,
          .end_id = after.empty() ? 0 : after.back()};
}

}  // namespace

T5Blueprint read_t5_blueprint(const Context& context, ModelSource& source,
                              std::optional<std::int64_t>& decoder_layers) {
  T5Blueprint blueprint{open_model_source(context, source), {}, source.freeze_encoder};
  models::T5Config& shape = blueprint.shape;
  const bool is_stored = blueprint.is_pretrained();
  comm::on_all(context.ranks, [&] {
    if (is_stored && !models::is_t5_config(blueprint.stored)) {
      throw InputError("model.pretrained: this task needs a T5, and model_type is {}",
                       to_line(blueprint.stored.value("model_type", Json("bert"))));
    }
    shape = is_stored ? models::parse_t5_config(blueprint.stored, blueprint.config_file())
                      : shape_for(*blueprint.tokenizer);
    blueprint.require_vocabulary(shape.vocabulary);
    settle_sizes(source, shape);
    shape.dropout = source.dropout.value_or(shape.dropout);
    if (!is_stored) {
      require_heads_divide("model.heads", shape.heads, shape.width);
      shape.head_size = shape.width / shape.heads;
      shape.decoder_layers = shape.layers;
    }
    settle_size("model.decoder.layers", decoder_layers, is_stored, shape.decoder_layers);
    if (!is_stored) decoder_layers = shape.decoder_layers;
  });
  if (blueprint.has_weights && shape.tied) {
    shape.tied = comm::json_from_root(context.ranks, [&] {
      return !models::T5::has_own_output(nn::WeightFiles(blueprint.folder), shape);
    });
  }
  return blueprint;
}

LoadedNetwork load_t5(const Context& context, const T5Blueprint& blueprint, const T5Text& form,
                      std::int64_t max_length) {
  if (ops::product_precision() == ops::Precision::kFloat16)
    log::warn("T5's activations can overflow fp16, which gives NaN; set precision to bf16 or fp32");
  std::unique_ptr<Network> network;
  comm::on_all(context.ranks, [&] {
    T5Codec codec =
        blaming(blueprint.is_pretrained() ? blueprint.folder.string() : "data.tokenizer",
                [&] { return T5Codec(blueprint.tokenizer, blueprint.shape, form); });
    codec.require_room(max_length);
    network = std::make_unique<T5Network>(blueprint, std::move(codec));
  });
  set_weights(context, blueprint, network->parameters(),
              [&] { models::T5::load(network->parameters(), nn::WeightFiles(blueprint.folder)); });
  return {std::move(network), fingerprint_for_training(context, blueprint)};
}

}  // namespace nlptrain::tasks::seq2seq
