#include "nlptrain/nn/layer_stack.h"
#include "nlptrain/core/error.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/ops/backward.h"
#include "nlptrain/ops/recompute.h"

namespace nlptrain::nn {

namespace {

// Tells the model's `LayerSupply`, if it has one, how far a pass through a stack has come.
class Passage {
 public:
  explicit Passage(const std::vector<Block>& blocks) {
    const auto& [parameters, first] = blocks.front().feed_forward.expand.place;
    if (parameters == nullptr) return;
    supply_ = parameters->supply();
    traversal_ = {first, blocks.size()};
    if (supply_ == nullptr && parameters->placement().shards_layers)
      throw Error("a sharded model can run only on all its ranks together");
  }

  void enter(std::size_t block) const {
    if (supply_ != nullptr) supply_->enter(traversal_, traversal_.first + block);
  }

  // The backward pass will enter the block again here.
  void leave(std::size_t block, ops::Branch& output) const {
    if (supply_ == nullptr) return;
    output.input = ops::before_backward(output.input, [self = *this, block] {
      const auto& [first, count, is_backward] = self.traversal_;
      self.supply_->enter({first, count, true}, first + block);
    });
  }

 private:
  LayerSupply* supply_ = nullptr;
  Traversal traversal_;
};

}  // namespace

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
  const Passage passage(blocks);
  for (const Block& block : blocks) {
    if (!rotations.empty()) context.rotation = rotations[block.rotation];
    context.feeds_output = is_decoder && &block == &blocks.back();
    if (&block == &blocks.back() && block.can_pool()) context.pooled = input.pooled;
    const auto run = [&block, context](const ops::Branch& below, const at::Tensor& seen) {
      return block(below, seen, context);
    };
    passage.enter(context.layer);
    stream = ops::recomputable(run, stream, memory.states);
    passage.leave(context.layer++, stream);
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
  const Passage passage(blocks);
  for (const Block& block : blocks) {
    if (!block.cross_attention) continue;
    passage.enter(&block - blocks.data());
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

std::int64_t LayerStack::activation_bytes(const Keeping& keeping) const {
  // Of the block whose backward pass is running, and of the final norm.
  const Block& last = blocks.back();
  const std::int64_t stream =
      last.feed_forward_norm.gain.numel() * (kFloatBytes + keeping.element_bytes);
  std::int64_t total = 2 * stream + last.feed_forward.expand.weight.size(0) * keeping.element_bytes;
  if (keeping.recomputes)
    return total + last.activation_bytes(keeping) + std::ssize(blocks) * stream;
  for (const Block& block : blocks) total += block.activation_bytes(keeping);
  return total;
}

std::int64_t LayerStack::source_activation_bytes(const Keeping& keeping) const {
  std::int64_t total = 0;
  for (const Block& block : std::span(blocks).first(keeping.recomputes ? 1 : blocks.size()))
    total += block.cross_attention ? block.cross_attention->spec.kv_width() : 0;
  return total * keeping.element_bytes;
}

}  // namespace nlptrain::nn
