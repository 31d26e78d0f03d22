#include "../bart/network.h"
#include "../families.h"

namespace nlptrain::models::marian {
namespace {

// Those of `transformers`' MarianConfig. The decoder starts from the padding token.
bart::Config defaults() {
  return {.model_type = "marian",
          .architecture = "MarianMTModel",
          .learns_positions = false,
          .vocabulary = 58101,
          .pad_id = 58100,
          .start_id = 58100,
          .end_id = 0};
}

// From scratch it is like the OPUS-MT models.
bart::Config opus_sizes() {
  bart::Config config = defaults();
  config.positions = config.width = 512;
  config.layers = 6;
  config.heads = 8;
  config.activation_name = "swish";
  config.activation = kernels::Activation::kSilu;
  config.scales_embeddings = true;
  return config;
}

class Marian final : public bart::Network {
 public:
  Marian(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
      : Network(parameters, blueprint, choices, defaults(), opus_sizes()) {}
};

}  // namespace

Family family() {
  return {.model_types = {"marian"},
          .kind = Kind::kSeq2Seq,
          .make = make<Marian>,
          .inspect_weights = bart::Network::inspect_weights,
          .positions =
              [](const Json& config, const std::string& file) {
                return bart::parse_config(config, file, defaults()).positions;
              },
          .usual_vocabulary = defaults().vocabulary};
}

}  // namespace nlptrain::models::marian
