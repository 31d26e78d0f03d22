#include "nlptrain/models/bert.h"

#include <algorithm>
#include <span>

#include "nlptrain/ops/recompute.h"

namespace nlptrain::models {
namespace {

nn::EncoderBlock declare_distilled_block(const nn::Scope& layer, const BertConfig& config) {
  const std::int64_t width = config.width;
  const nn::Scope attention = layer.within("attention");
  return {.queries_keys_values = attention.linear({"q_lin", "k_lin", "v_lin"}, width, width),
          .attention = {config.heads, attention.dropout("weights", config.attention_dropout),
                        attention.linear({"out_lin"}, width, width)},
          .attention_norm = layer.norm("sa_layer_norm", width, config.norm_epsilon),
          .feed_forward = {.expand = layer.linear({"ffn.lin1"}, width, config.feed_forward),
                           .contract = layer.linear({"ffn.lin2"}, config.feed_forward, width),
                           .output_dropout = layer.dropout("output", config.hidden_dropout)},
          .output_norm = layer.norm("output_layer_norm", width, config.norm_epsilon)};
}

nn::EncoderBlock declare_bert_block(const nn::Scope& layer, const BertConfig& config) {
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

// The name with its first part, the family, left off.
std::string without_family(const std::string& name) {
  return name.substr(name.find('.') + 1);
}

}  // namespace

Bert::Bert(nn::Parameters& parameters, const BertConfig& config, nn::Role role) : config_(config) {
  const nn::Scope model(parameters, tensor_prefix(config.family) + ".", role);
  const nn::Scope embeddings = model.within("embeddings");
  words_ = embeddings.matrix("word_embeddings.weight", config.vocabulary, config.width);
  positions_ = embeddings.matrix("position_embeddings.weight", config.positions, config.width);
  if (config.segments > 0)
    segments_ = embeddings.matrix("token_type_embeddings.weight", config.segments, config.width);
  embedding_norm_ = embeddings.norm("LayerNorm", config.width, config.norm_epsilon);
  embedding_dropout_ = embeddings.dropout("output", config.hidden_dropout);
  for (std::int64_t layer = 0; layer < config.layers; ++layer) {
    const std::string number = std::to_string(layer);
    blocks_.push_back(
        config.family == BertFamily::kDistilBert
            ? declare_distilled_block(model.within("transformer.layer." + number), config)
            : declare_bert_block(model.within("encoder.layer." + number), config));
  }
  const nn::Linear& last = blocks_.back().queries_keys_values;
  last_projection_ = {model.part_of(last, 0, config.width),
                      model.part_of(last, config.width, 2 * config.width)};
}

// RoBERTa gives a padding token that is spelt out in the text its own position, and counts past it.
std::vector<std::int64_t> Bert::positions_of(const data::Packed& batch) const {
  std::vector<std::int64_t> positions = batch.positions;
  if (config_.family != BertFamily::kRoberta) return positions;
  std::int64_t next = 0;
  for (std::size_t row = 0; row < positions.size(); ++row) {
    if (positions[row] == 0) next = config_.first_position();
    positions[row] = batch.ids[row] == config_.pad_id ? config_.pad_id : next++;
  }
  return positions;
}

at::Tensor Bert::embed(const data::PackedPtr& batch,
                       const std::vector<std::int64_t>& segments) const {
  const at::Tensor words = ops::embedding(words_, batch->ids);
  const ops::Branch embedded{
      .input = segments_.defined() ? words.add(ops::embedding(segments_, segments)) : words,
      .residual = ops::embedding(positions_, positions_of(*batch))};
  return ops::dropout(ops::add_norm(embedded, embedding_norm_).normed,
                      embedding_dropout_.on(batch));
}

at::Tensor Bert::run_blocks(std::size_t count, const data::PackedPtr& batch,
                            const std::vector<std::int64_t>& segments) const {
  ops::Branch hidden{.input = embed(batch, segments)};
  for (const nn::EncoderBlock& block : std::span(blocks_).first(count)) {
    hidden = ops::recomputable(
        [&block, batch](const ops::Branch& below, const at::Tensor& /*context*/) {
          return ops::Branch{.input = block(below.input, batch)};
        },
        hidden);
  }
  return hidden.input;
}

at::Tensor Bert::operator()(const data::PackedPtr& batch,
                            const std::vector<std::int64_t>& segments) const {
  return run_blocks(blocks_.size(), batch, segments);
}

at::Tensor Bert::first_states(const data::PackedPtr& batch, const data::PackedPtr& firsts,
                              const std::vector<std::int64_t>& segments) const {
  return blocks_.back().first_rows(run_blocks(blocks_.size() - 1, batch, segments), batch, firsts,
                                   last_projection_);
}

bool Bert::owns(const nn::NamedTensor& tensor) {
  const std::string name = without_family(tensor.name);
  return name.starts_with("embeddings.") || name.starts_with("encoder.layer.") ||
         name.starts_with("transformer.layer.");
}

void Bert::load(const nn::Parameters& parameters, const nn::WeightFiles& files,
                std::int64_t stored_positions) {
  const bool prefixed = std::ranges::any_of(parameters.tensors(), [&](const auto& tensor) {
    return owns(tensor) && files.contains(tensor.name);
  });
  nn::load_each(parameters, [&](const nn::NamedTensor& tensor) {
    if (!owns(tensor)) return;
    const std::string name = prefixed ? tensor.name : without_family(tensor.name);
    if (!name.ends_with("position_embeddings.weight")) {
      files.read(name, tensor.values);
      return;
    }
    files.read(name, tensor.values.slice(0, 0, stored_positions));
    tensor.values.slice(0, stored_positions).copy_(tensor.values[stored_positions - 1].clone());
  });
}

}  // namespace nlptrain::models
