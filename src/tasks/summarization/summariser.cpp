#include "summariser.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/io/hub.h"
#include "nlptrain/text/wordpiece_files.h"

namespace nlptrain::tasks::summarization {
namespace {

// Of the "decoder" object in config.json, and of the tensors' names.
constexpr int kModelFormatVersion = 1;

// What the model folder, or the config alone, says before any weight is read.
struct Blueprint {
  models::BertSumAbsConfig shape;
  std::int64_t stored_positions = 0;
  bool has_decoder = false;
};

fs::path locate(const comm::Communicator& ranks, const char* key, const std::string& name,
                io::ModelParts parts) {
  if (name.empty()) return {};
  return comm::from_root(ranks, [&] {
    return blaming(key, [&] { return io::locate_model(name, parts, io::Hub::from_environment()); });
  });
}

// Settles one size: a stored model's is final, and otherwise the user's beats the default.
void settle(const char* key, const std::optional<std::int64_t>& asked, bool is_stored,
            std::int64_t& size) {
  if (is_stored && asked && *asked != size)
    throw InputError("{}: it is {}, but model.pretrained has {}", key, *asked, size);
  size = asked.value_or(size);
}

Blueprint read_blueprint(const fs::path& folder) {
  if (!fs::is_directory(folder))
    throw InputError("model.pretrained: {} is not a folder that this rank can see",
                     folder.string());
  const std::string file = folder / "config.json";
  const Json config = read_json_object(file);
  Blueprint blueprint{.shape = {.encoder = models::parse_bert_config(config, file)},
                      .has_decoder = config.contains("decoder")};
  if (config.value("nlptrain_format_version", Json(0)) > kModelFormatVersion)
    throw InputError("{}: it is from a newer nlptrain; upgrade", file);
  if (blueprint.has_decoder)
    blueprint.shape.decoder = models::parse_decoder_config(config["decoder"], file);
  blueprint.stored_positions = blueprint.shape.encoder.positions;
  return blueprint;
}

void apply_config(const Config& config, Blueprint& blueprint) {
  const ModelConfig& model = config.model;
  models::BertConfig& encoder = blueprint.shape.encoder;
  models::DecoderConfig& decoder = blueprint.shape.decoder;
  const bool pretrained = !model.pretrained.empty();
  settle("model.layers", model.layers, pretrained, encoder.layers);
  settle("model.width", model.width, pretrained, encoder.width);
  settle("model.heads", model.heads, pretrained, encoder.heads);
  if (!pretrained) encoder.feed_forward = 4 * encoder.width;
  settle("model.ff", model.feed_forward, pretrained, encoder.feed_forward);
  settle("model.decoder.layers", model.decoder_layers, blueprint.has_decoder, decoder.layers);
  settle("model.decoder.heads", model.decoder_heads, blueprint.has_decoder, decoder.heads);
  settle("model.decoder.ff", model.decoder_feed_forward, blueprint.has_decoder,
         decoder.feed_forward);
  for (const auto& [key, heads] :
       {std::pair("model.heads", encoder.heads), {"model.decoder.heads", decoder.heads}}) {
    if (encoder.width % heads != 0)
      throw InputError("{}: {} does not divide the width, {}", key, heads, encoder.width);
  }
  if (encoder.segments < 2)
    throw InputError(
        "model.pretrained: BertSumAbs needs two segment types, and type_vocab_size is 1");

  decoder.dropout = model.dropout.value_or(model.decoder_dropout.value_or(decoder.dropout));
  if (model.dropout) encoder.hidden_dropout = encoder.attention_dropout = *model.dropout;
  encoder.positions = std::max(blueprint.stored_positions, config.data.max_length);
  blueprint.shape.freeze_encoder = model.freeze_encoder;
  blueprint.shape.target_positions =
      std::max(config.data.max_target_length, config.search.max_length + 1);
}

void fill_in(const models::BertSumAbsConfig& shape, ModelConfig& model) {
  if (model.pretrained.empty()) {
    model.layers = shape.encoder.layers;
    model.width = shape.encoder.width;
    model.heads = shape.encoder.heads;
    model.feed_forward = shape.encoder.feed_forward;
  }
  model.decoder_layers = shape.decoder.layers;
  model.decoder_heads = shape.decoder.heads;
  model.decoder_feed_forward = shape.decoder.feed_forward;
  if (!model.dropout) model.decoder_dropout = shape.decoder.dropout;
}

Codec load_codec(const fs::path& model_folder, const fs::path& tokenizer_path) {
  const fs::path& path = model_folder.empty() ? tokenizer_path : model_folder;
  text::WordPiece tokenizer = text::load_wordpiece(path);
  if (path != tokenizer_path && !tokenizer_path.empty() &&
      text::load_wordpiece(tokenizer_path).fingerprint() != tokenizer.fingerprint()) {
    throw InputError(
        "data.tokenizer: it differs from the tokenizer of model.pretrained; leave it out");
  }
  return blaming(path.string(), [&] { return Codec(std::move(tokenizer)); });
}

void set_weights(Summariser& summariser, const Blueprint& blueprint, const fs::path& folder,
                 RandomKey key) {
  const auto files = folder.empty() ? nullptr : std::make_unique<nn::WeightFiles>(folder);
  if (files) models::Bert::load(summariser.parameters, *files, blueprint.stored_positions);
  for (const nn::NamedTensor& tensor : summariser.parameters.tensors()) {
    if (files && models::Bert::owns(tensor)) continue;
    if (blueprint.has_decoder) {
      files->read(tensor.name, tensor.values);
    } else {
      nn::initialise(tensor, key);
    }
  }
  if (!blueprint.has_decoder) summariser.model.copy_embeddings_to_decoder();
}

std::string fingerprint_of(const Summariser& summariser, const fs::path& folder) {
  Hasher hasher;
  hasher.add(summariser.codec.tokenizer().fingerprint());
  if (folder.empty()) return hasher.hex();
  hasher.add_file(folder / "config.json");
  for (const fs::path& file : io::weight_files(folder)) hasher.add_file(file);
  return hasher.hex();
}

}  // namespace

void Summariser::describe(const fs::path& folder) const {
  // It stays a BERT config, so that `transformers` can load the encoder.
  Json config = models::to_json(shape.encoder);
  config.update({{"architectures", Json::array({"BertSumAbs"})},
                 {"nlptrain_format_version", kModelFormatVersion},
                 {"decoder", models::to_json(shape.decoder)}});
  write_file(folder / "config.json", to_document(config));
  text::save_wordpiece(codec.tokenizer(), folder);
}

std::unique_ptr<Summariser> load_summariser(const Context& context, Config& config) {
  if (config.model.pretrained.empty() && config.model.tokenizer.empty()) {
    throw InputError(
        "model.pretrained: name a model, or give data.tokenizer to train from scratch");
  }
  const fs::path folder =
      locate(context.ranks, "model.pretrained", config.model.pretrained, io::ModelParts::kAll);
  const fs::path tokenizer_path =
      locate(context.ranks, "data.tokenizer", config.model.tokenizer, io::ModelParts::kTokenizer);

  std::unique_ptr<Summariser> summariser;
  comm::on_all(context.ranks, [&] {
    Blueprint blueprint = folder.empty() ? Blueprint() : read_blueprint(folder);
    if (context.purpose != Purpose::kTrain && !blueprint.has_decoder) {
      throw InputError(
          "model.pretrained: this needs a trained summariser, such as a run's model/ folder, and "
          "\"{}\" has no decoder",
          config.model.pretrained);
    }
    Codec codec = load_codec(folder, tokenizer_path);
    std::int64_t& vocabulary = blueprint.shape.encoder.vocabulary;
    if (folder.empty()) vocabulary = codec.tokenizer().size();
    if (codec.tokenizer().size() > vocabulary) {
      throw InputError("{}: the tokenizer has {} tokens but vocab_size is {}", folder.string(),
                       codec.tokenizer().size(), vocabulary);
    }
    apply_config(config, blueprint);
    fill_in(blueprint.shape, config.model);
    summariser = std::make_unique<Summariser>(std::move(codec), blueprint.shape);
    summariser->parameters.allocate(context.ranks.size());
    // The root alone, to spare the file system, and because libm's rounding differs between nodes.
    if (context.ranks.is_root())
      set_weights(*summariser, blueprint, folder, RandomKey(context.seed).with("weights"));
  });
  nn::broadcast_weights(context.ranks, summariser->parameters);
  if (context.purpose == Purpose::kTrain) {
    summariser->fingerprint =
        comm::from_root(context.ranks, [&] { return fingerprint_of(*summariser, folder); });
  }
  return summariser;
}

}  // namespace nlptrain::tasks::summarization
