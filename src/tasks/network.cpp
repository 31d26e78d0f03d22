#include "network.h"
#include <algorithm>
#include "adapters.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/system.h"
#include "nlptrain/nn/peft_files.h"
#include "nlptrain/train/plan.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::tasks {
namespace {

constexpr std::string_view kRemedy =
    "run fewer ranks per node, ask for more memory, or choose a smaller model (model.pretrained, "
    "or model.layers, model.width and model.ff)";

// Linux grants more memory than it has, and later kills the job without a word.
void require_room(double bytes_per_rank, int ranks_on_node) {
  const double needed = bytes_per_rank * ranks_on_node;
  const auto limit = static_cast<double>(memory_limit_bytes());
  if (needed <= limit) return;
  throw Error(
      "out of memory: on {} rank(s) the model needs at least {:.2f} GiB, and the node has {:.2f} "
      "GiB for this job; {}",
      ranks_on_node, needed / 0x1p30, limit / 0x1p30, kRemedy);
}

void allocate_weights(const Context& context, nn::Parameters& parameters) {
  const int ranks = context.ranks.size();
  const int ranks_on_node = context.ranks.split_by_node()->size();
  const bool is_on_host = parameters.device().is_cpu();
  comm::on_all(context.ranks, [&] {
    if (is_on_host) require_room(static_cast<double>(parameters.bytes()), ranks_on_node);
    try {
      parameters.allocate(ranks);
    } catch (const std::bad_alloc&) {
      throw Error("out of memory for the model's weights; {}", kRemedy);
    }
    if (is_on_host && context.purpose == Purpose::kTrain && !context.is_dry_run)
      require_room(
          static_cast<double>(train::Footprint(parameters, context.optimizer).per_rank(ranks)),
          ranks_on_node);
  });
}

// Once trained, a model has only the layers that were kept.
void settle_kept_layers(const Context& context, const ModelFolder& files, bool has_adapters,
                        ModelSource& source) {
  if (context.purpose != Purpose::kTrain) source.kept_layers = source.kept_decoder_layers = {};
  if (source.kept_layers.empty() && source.kept_decoder_layers.empty()) return;
  const char* key = source.kept_layers.empty() ? "model.decoder.keep_layers" : "model.keep_layers";
  if (!files.is_pretrained()) throw InputError("{}: it needs a model in model.pretrained", key);
  if (has_adapters)
    throw InputError("{}: adapters need their base model whole; train the smaller model in full",
                     key);
}

}  // namespace

Network::Network(const Context& context, ModelFolder files, const models::Family& family,
                 ModelSource& source)
    : files_(std::move(files)) {
  if (!source.architecture.empty() &&
      std::ranges::count(family.model_types, source.architecture) == 0)
    throw InputError("model.architecture: it is {:?}, but the model is a {}", source.architecture,
                     family.model_types.front());
  if (source.kv_heads && !family.groups_queries)
    throw InputError("model.kv_heads: a {} has no grouped-query attention",
                     family.model_types.front());
  if (auto lora = settle_adapters(context, files_, source.lora))
    parameters_.add_adapters(std::move(*lora));
  settle_kept_layers(context, files_, parameters_.lora() != nullptr, source);
  kept_layers_ = source.kept_layers;
  kept_decoder_layers_ = source.kept_decoder_layers;
  models::Blueprint blueprint = static_cast<const models::Blueprint&>(files_);
  if (blueprint.has_weights && family.inspect_weights != nullptr)
    blueprint.stored.update(
        comm::json_from_root(context.ranks, [&] { return family.inspect_weights(blueprint); }));
  comm::on_all(context.ranks,
               [&] { model_ = base_ = family.make(parameters_, blueprint, source); });
  if (nn::Lora* lora = parameters_.lora()) {
    lora->is_declaring_base = false;
    lora->require_targets();
  }
  base_tensors_ = parameters_.tensor_count();
}

void Network::set_weights(const Context& context, const HeadLoader& load_head) {
  allocate_weights(context, parameters_);
  // The root alone, to spare the file system, and because libm's rounding differs between nodes.
  comm::on_root(context.ranks, [&] {
    const std::span tensors(parameters_.tensors());
    if (!files_.has_weights) {
      for (const nn::NamedTensor& tensor : tensors) nn::initialise(tensor, context.weights_key());
      return;
    }
    nn::WeightFiles weights(files_.folder);
    weights.renumber_layers(/*of_decoder=*/false, kept_layers_);
    weights.renumber_layers(/*of_decoder=*/true, kept_decoder_layers_);
    blaming(files_.key, [&] {
      nn::require_whole_adapter(weights, parameters_, context.purpose == Purpose::kTrain);
    });
    nn::load_each(tensors.first(base_tensors_), [&](const nn::NamedTensor& tensor) {
      if (nn::is_adapter_tensor(tensor.name) && weights.adapter_tensors().empty()) {
        nn::initialise(tensor, context.weights_key());
      } else {
        base_->read(weights, tensor);
      }
    });
    if (tensors.size() > base_tensors_) load_head(weights, tensors.subspan(base_tensors_));
  });
  nn::broadcast_weights(context.ranks, parameters_.tensors());
}

void Network::describe(const fs::path& folder, const Json& config,
                       const Json& tokenizer_config) const {
  const auto joined = [](Json own, const Json& added) {
    own.update(added);
    return own;
  };
  weights::write_model_config(folder, joined(model_->config(), config));
  files_.tokenizer->save(folder, joined(model_->tokenizer_config(), tokenizer_config));
}

void require_positions(std::int64_t max_length, std::int64_t longest) {
  if (max_length > longest)
    throw InputError("data.max_length: it is {}, but the model reads at most {} tokens", max_length,
                     longest);
}

std::string fingerprint_for_training(const Context& context, const ModelFolder& files) {
  if (context.purpose != Purpose::kTrain) return "";
  return comm::from_root(context.ranks, [&] { return files.fingerprint(); });
}

}  // namespace nlptrain::tasks
