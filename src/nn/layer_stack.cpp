#include "nlptrain/nn/layer_stack.h"
#include "nlptrain/ops/recompute.h"

namespace nlptrain::nn {

at::Tensor LayerStack::operator()(const at::Tensor& embedded, const Input& input,
                                  const Memory& memory) const {
  const bool is_pre_norm = blocks.front().is_pre_norm;
  const ops::Dropout dropout = input_dropout.on(input.sequences);
  ops::Branch stream = is_pre_norm ? ops::Branch{.input = embedded, .dropout = dropout}
                                   : ops::Branch{.input = ops::dropout(embedded, dropout)};
  BlockContext context{.sequences = input.sequences,
                       .sources = memory.sources,
                       .cache = memory.cache,
                       .rows = input.rows};
  std::vector<ops::Rotation> rotations;
  rotations.reserve(rotary_frequencies.size());
  for (const at::Tensor& frequencies : rotary_frequencies)
    rotations.push_back(ops::Rotation::at_positions(input.positions, frequencies));
  // A decoder's states go to the output layer.
  const bool is_decoder = blocks.back().attention.spec.causal;
  for (const Block& block : blocks) {
    if (!rotations.empty()) context.rotation = rotations[block.rotation];
    context.feeds_output = is_decoder && &block == &blocks.back();
    if (&block == &blocks.back() && block.can_pool()) context.pooled = input.pooled;
    const auto run = [&block, context](const ops::Branch& below, const at::Tensor& seen) {
      return block(below, seen, context);
    };
    stream = ops::recomputable(run, stream, memory.states);
    ++context.layer;
  }

  at::Tensor states = stream.input;
  if (is_pre_norm)
    states =
        is_decoder ? ops::final_norm(stream, final_norm) : ops::add_norm(stream, final_norm).normed;
  if (context.pooled) return ops::dropout(states, output_dropout.on(context.pooled));
  states = ops::dropout(states, output_dropout.on(input.sequences));
  return input.rows.defined() ? states.index_select(0, input.rows) : states;
}

KvCache LayerStack::start_search(const Memory& memory, std::int64_t beams) const {
  std::vector<at::Tensor> keys_values;
  ops::AttentionSpec spec;
  for (const Block& block : blocks) {
    if (!block.cross_attention) continue;
    keys_values.push_back(block.cross_attention->keys_values(memory.states));
    spec = block.cross_attention->spec;
  }
  return {keys_values, *memory.sources, spec, beams};
}

std::int64_t LayerStack::flops(const Lengths& lengths) const {
  std::int64_t total = 0;
  for (const Block& block : blocks) {
    Lengths own = lengths;
    own.is_pooled = lengths.is_pooled && &block == &blocks.back() && block.can_pool();
    total += block.flops(own);
  }
  return total;
}

std::int64_t LayerStack::activations_per_token() const {
  std::int64_t total = 0;
  for (const Block& block : blocks) total += block.activations_per_token();
  return total;
}

std::int64_t LayerStack::activations_per_source_token() const {
  std::int64_t total = 0;
  for (const Block& block : blocks)
    total += block.cross_attention ? block.cross_attention->spec.kv_width() : 0;
  return total;
}

}  // namespace nlptrain::nn
