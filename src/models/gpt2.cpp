#include "nlptrain/models/gpt2.h"

#include <ATen/ops/cat.h>

#include <cmath>

#include "nlptrain/ops/recompute.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models {
namespace {

constexpr std::string_view kPrefix = "transformer.";

nn::PreNormBlock declare_gpt2_block(const nn::Scope& layer, const Gpt2Config& config) {
  const std::int64_t width = config.width;
  // Layers that add to the residual stream start smaller, so that its size is the same at any
  // depth.
  const nn::Scope adding = layer.with_deviation(nn::Scope::kUsualDeviation /
                                                std::sqrt(2 * static_cast<float>(config.layers)));
  return {.attention_norm = layer.norm("ln_1", width, config.norm_epsilon),
          .queries_keys_values = layer.transposed_linear("attn.c_attn", width, 3 * width),
          .attention = {config.heads, layer.dropout("attn.weights", config.attention_dropout),
                        adding.transposed_linear("attn.c_proj", width, width),
                        layer.dropout("attn.output", config.hidden_dropout)},
          .feed_forward_norm = layer.norm("ln_2", width, config.norm_epsilon),
          .feed_forward = {
              .expand = layer.transposed_linear("mlp.c_fc", width, config.feed_forward),
              .contract = adding.transposed_linear("mlp.c_proj", config.feed_forward, width),
              .output_dropout = layer.dropout("mlp.output", config.hidden_dropout),
              .activation = kernels::Activation::kTanhGelu}};
}

}  // namespace

Gpt2::Gpt2(nn::Parameters& parameters, const Gpt2Config& config) {
  const nn::Scope model(parameters, std::string(kPrefix), {});
  if (config.alphabet.empty()) {
    words_ = model.matrix("wte.weight", config.vocabulary, config.width);
  } else {
    characters_.emplace(model.within("spelling"), config.alphabet, config.width);
  }
  positions_ = model.matrix("wpe.weight", config.positions, config.width);
  embedding_dropout_ = model.dropout("embeddings", config.embedding_dropout);
  for (std::int64_t layer = 0; layer < config.layers; ++layer)
    blocks_.push_back(declare_gpt2_block(model.within("h." + std::to_string(layer)), config));
  final_norm_ = model.norm("ln_f", config.width, config.norm_epsilon);
  output_ =
      config.tied
          ? words_
          : nn::Scope(parameters, "", {}).matrix("lm_head.weight", config.vocabulary, config.width);
}

at::Tensor Gpt2::run(const CausalInput& input, const Attend& attend) const {
  const data::PackedPtr& batch = input.tokens;
  const at::Tensor words =
      characters_ ? (*characters_)(input.spellings) : ops::embedding(words_, batch->ids);
  ops::Branch stream{.input = words.add(ops::embedding(positions_, batch->positions)),
                     .dropout = embedding_dropout_.on(batch)};
  for (std::size_t layer = 0; layer < blocks_.size(); ++layer) {
    const auto run_block = [=, this](const ops::Branch& below, const at::Tensor& /*context*/) {
      return blocks_[layer](below, batch, std::bind_front(attend, layer));
    };
    stream = ops::recomputable(run_block, stream);
  }
  return ops::final_norm(stream, final_norm_);
}

at::Tensor Gpt2::operator()(const CausalInput& input) const {
  return run(input, [this, batch = input.tokens](std::size_t layer, const at::Tensor& projected) {
    return ops::self_attention(projected,
                               blocks_[layer].attention.between(batch, batch, /*causal=*/true));
  });
}

at::Tensor Gpt2::next_logits(const CausalInput& input,
                             const std::vector<nn::PrefixCache*>& caches) const {
  const data::Packed& batch = *input.tokens;
  const at::Tensor hidden = run(input, [&](std::size_t layer, const at::Tensor& projected) {
    std::vector<at::Tensor> attended;
    attended.reserve(caches.size());
    for (std::int64_t s = 0; s < batch.sequences(); ++s) {
      attended.push_back(caches[s]->attend(layer,
                                           projected.narrow(0, batch.offsets[s], batch.length(s)),
                                           blocks_[layer].attention.heads));
    }
    return at::cat(attended, 0);
  });
  std::vector<std::int64_t> last_rows;
  for (std::int64_t s = 0; s < batch.sequences(); ++s) {
    caches[s]->advance(batch.length(s));
    last_rows.push_back(batch.offsets[s + 1] - 1);
  }
  return ops::logits(hidden.index_select(0, ops::index_tensor(last_rows, hidden)), output_);
}

void Gpt2::load(const nn::Parameters& parameters, const nn::WeightFiles& files) {
  const bool is_bare = files.contains("wpe.weight");
  nn::load_each(parameters, [&](const nn::NamedTensor& tensor) {
    const bool drops_prefix = is_bare && tensor.name.starts_with(kPrefix);
    files.read(tensor.name.substr(drops_prefix ? kPrefix.size() : 0), tensor.values);
  });
}

}  // namespace nlptrain::models
