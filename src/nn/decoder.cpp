#include "nlptrain/nn/decoder.h"

#include "nlptrain/ops/recompute.h"

namespace nlptrain::nn {

at::Tensor Decoder::decode(const at::Tensor& embedded, const data::PackedPtr& targets,
                           const at::Tensor& memory, const data::PackedPtr& sources) const {
  ops::Branch stream{.input = embedded, .dropout = input_dropout.on(targets)};
  for (const DecoderBlock& block : blocks) {
    const auto run = [&block, targets, sources](const ops::Branch& below, const at::Tensor& seen) {
      const auto attend_to_self = [&](const at::Tensor& projected) {
        return ops::self_attention(projected,
                                   block.self_attention.between(targets, targets, /*causal=*/true));
      };
      const auto attend_to_source = [&](const at::Tensor& queries) {
        return ops::cross_attention(
            queries, block.cross_keys_values(seen),
            block.cross_attention.between(targets, sources, /*causal=*/false));
      };
      return block(below, targets, attend_to_self, attend_to_source);
    };
    stream = ops::recomputable(run, stream, memory);
  }
  return ops::final_norm(stream, final_norm);
}

BeamCache Decoder::start_search(const at::Tensor& memory, const data::Packed& sources,
                                std::int64_t beams) const {
  std::vector<at::Tensor> keys_values;
  keys_values.reserve(blocks.size());
  for (const DecoderBlock& block : blocks) keys_values.push_back(block.cross_keys_values(memory));
  return {keys_values, sources, blocks.front().self_attention, beams};
}

at::Tensor Decoder::step(const at::Tensor& embedded, BeamCache& cache) const {
  ops::Branch stream{.input = embedded};
  for (std::size_t layer = 0; layer < blocks.size(); ++layer) {
    stream =
        blocks[layer](stream, nullptr, std::bind_front(&BeamCache::attend_to_self, &cache, layer),
                      std::bind_front(&BeamCache::attend_to_source, &cache, layer));
  }
  return ops::final_norm(stream, final_norm);
}

}  // namespace nlptrain::nn
