#include "nlptrain/models/bert.h"

namespace nlptrain::models {
namespace {

constexpr std::string_view kPrefix = "bert.";

nn::EncoderBlock declare_block(const nn::Scope& layer, const BertConfig& config) {
  const std::int64_t width = config.width;
  const nn::Scope attention = layer.within("attention");
  return {
      .queries_keys_values =
          attention.within("self").linear({"query", "key", "value"}, width, width),
      .attention = {config.heads, attention.dropout("weights", config.attention_dropout),
                    attention.linear({"output.dense"}, width, width),
                    attention.dropout("output", config.hidden_dropout)},
      .attention_norm = attention.norm("output.LayerNorm", width, config.norm_epsilon),
      .feed_forward = {.expand = layer.linear({"intermediate.dense"}, width, config.feed_forward),
                       .contract = layer.linear({"output.dense"}, config.feed_forward, width),
                       .output_dropout = layer.dropout("output", config.hidden_dropout)},
      .output_norm = layer.norm("output.LayerNorm", width, config.norm_epsilon)};
}

}  // namespace

Bert::Bert(nn::Parameters& parameters, const BertConfig& config, nn::Role role) {
  const nn::Scope model(parameters, std::string(kPrefix), role);
  const nn::Scope embeddings = model.within("embeddings");
  words_ = embeddings.matrix("word_embeddings.weight", config.vocabulary, config.width);
  positions_ = embeddings.matrix("position_embeddings.weight", config.positions, config.width);
  segments_ = embeddings.matrix("token_type_embeddings.weight", config.segments, config.width);
  embedding_norm_ = embeddings.norm("LayerNorm", config.width, config.norm_epsilon);
  embedding_dropout_ = embeddings.dropout("output", config.hidden_dropout);
  for (std::int64_t layer = 0; layer < config.layers; ++layer) {
    blocks_.push_back(
        declare_block(model.within("encoder.layer." + std::to_string(layer)), config));
  }
}

at::Tensor Bert::operator()(const data::PackedPtr& batch,
                            const std::vector<std::int64_t>& segments) const {
  const ops::Branch embedded{
      .input = ops::embedding(words_, batch->ids).add(ops::embedding(segments_, segments)),
      .residual = ops::embedding(positions_, batch->positions)};
  at::Tensor hidden =
      ops::dropout(ops::add_norm(embedded, embedding_norm_).normed, embedding_dropout_.on(batch));
  for (const nn::EncoderBlock& block : blocks_) hidden = block(hidden, batch);
  return hidden;
}

bool Bert::owns(const nn::NamedTensor& tensor) {
  return tensor.name.starts_with(kPrefix);
}

void Bert::load(const nn::Parameters& parameters, const nn::WeightFiles& files,
                std::int64_t stored_positions) {
  const bool prefixed = files.contains("bert.embeddings.word_embeddings.weight") ||
                        files.contains("bert.embeddings.position_embeddings.weight");
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (!owns(tensor)) continue;
    const std::string name = tensor.name.substr(prefixed ? 0 : kPrefix.size());
    if (!name.ends_with("position_embeddings.weight")) {
      files.read(name, tensor.values);
      continue;
    }
    files.read(name, tensor.values.slice(0, 0, stored_positions));
    tensor.values.slice(0, stored_positions).copy_(tensor.values[stored_positions - 1].clone());
  }
}

}  // namespace nlptrain::models
