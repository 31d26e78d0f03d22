#include <algorithm>

#include "../families.h"
#include "network.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models::bart {
namespace {

// From scratch it has the sizes of bart-base.
Config base_sizes() {
  return {.width = 768, .layers = 6, .heads = 12};
}

// To classify, the decoder reads the text too, and its state at the last end token stands for it.
class Bart final : public Network, public Pooler {
 public:
  Bart(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
      : Network(parameters, blueprint, choices, Config(), base_sizes()),
        unknown_(unknown_token(*blueprint.tokenizer)),
        is_for_classifier_(blueprint.is_for_classifier) {}

  [[nodiscard]] Sizes sizes() const override {
    return {settings().vocabulary, settings().width, settings().positions};
  }

  [[nodiscard]] ClassifierSpec classifier() const override {
    return {.architecture = "BartForSequenceClassification",
            .hidden = "classification_head.dense",
            .output = "classification_head.out_proj",
            .input_dropout = settings().head_dropout,
            .hidden_dropout = settings().head_dropout};
  }

  [[nodiscard]] nn::Input collate_to_pool(const Tokens& tokens,
                                          std::optional<std::int64_t> /*padding*/) const override {
    const data::Packed& batch = *tokens.sequences;
    std::vector<std::int64_t> ids = batch.ids;
    std::ranges::replace_if(
        ids, [&](std::int64_t id) { return id >= settings().vocabulary; }, unknown_);
    std::vector<std::int64_t> shifted(ids.size());
    for (std::size_t row = 0; row < ids.size(); ++row)
      shifted[row] = batch.positions[row] == 0 ? settings().start_id : ids[row - 1];

    nn::Input input = nn::Input::of(tokens.sequences);
    input.ids = ops::index_tensor(ids);
    input.decoder_ids = ops::index_tensor(shifted);
    input.pool(positions_in(batch, [&](std::span<const std::int64_t> own) {
      const auto last = std::ranges::find(own.rbegin(), own.rend(), settings().end_id);
      return (last == own.rend() ? std::ssize(own) : own.rend() - last) - 1;
    }));
    return input;
  }

  [[nodiscard]] at::Tensor pool(const nn::Input& input) const override {
    nn::Input targets = input;
    targets.ids = input.decoder_ids;
    return decode(targets, memory_of({input.sequences, input.ids, input.positions}));
  }

  [[nodiscard]] bool is_trained() const override { return decoder().is_trained(); }
  [[nodiscard]] std::int64_t pooling_flops(std::int64_t tokens) const override {
    return stack_flops(tokens, tokens);
  }

  [[nodiscard]] std::int64_t activation_bytes(const nn::Keeping& keeping) const override {
    if (!is_for_classifier_) return Network::activation_bytes(keeping);
    return encoder().activation_bytes(keeping) + decoder().source_activation_bytes(keeping) +
           decoder().activation_bytes(keeping);
  }

 private:
  std::int64_t unknown_;
  bool is_for_classifier_;
};

}  // namespace

Family family() {
  return {
      .model_types = {"bart"},
      .kind = Kind::kSeq2Seq,
      .make = make<Bart>,
      .inspect_weights = Network::inspect_weights,
      .positions = [](const Json& config,
                      const std::string& file) { return parse_config(config, file, {}).positions; },
      .usual_vocabulary = Config().vocabulary,
      .is_summariser = true,
      .is_pooler = true};
}

}  // namespace nlptrain::models::bart
