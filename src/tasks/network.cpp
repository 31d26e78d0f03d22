#include "network.h"
#include <algorithm>
#include "adapters.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/mistakes.h"
#include "nlptrain/core/system.h"
#include "nlptrain/nn/peft_files.h"
#include "nlptrain/parallel/spread.h"
#include "nlptrain/train/memory.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::tasks {
namespace {

constexpr std::string_view kRemedy =
    "run fewer ranks per node or on more nodes, ask for more memory, or choose a smaller model "
    "(model.pretrained, or model.layers, model.width and model.ff)";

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
  const int ranks_on_node = context.ranks.split_by_node()->size();
  const auto hardware = train::Hardware::present(context.ranks.size(), ranks_on_node);
  const nn::Census census = parameters.census();
  const bool trains = context.purpose == Purpose::kTrain;
  // Nodes may differ in memory.
  const bool shards =
      context.is_dry_run ||
      comm::sum(context.ranks,
                train::shards_layers(census, hardware, context.train, trains) ? 1 : 0) > 0;
  comm::on_all(context.ranks, [&] {
    if (!hardware.is_gpu && !context.is_dry_run) {
      const train::Footprint model(census, hardware, shards, trains ? &context.train : nullptr);
      require_room(static_cast<double>(model.total()), ranks_on_node);
    }
    try {
      parameters.allocate({.ranks = context.ranks.size(),
                           .shards_layers = shards,
                           .is_reproducible = context.train.virtual_ranks > 0,
                           .is_dry = context.is_dry_run});
    } catch (const std::bad_alloc&) {
      throw Error("out of memory for the model's weights; {}", kRemedy);
    }
  });
  if (shards && !context.is_dry_run)
    log::info("the layers' parameters are sharded over {} rank(s)", context.ranks.size());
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
  const auto load =
      std::bind_front(parallel::load_weights, std::cref(context.ranks), std::cref(parameters_));
  const std::span tensors(parameters_.tensors());
  if (!files_.has_weights) {
    if (context.is_dry_run) return;
    load(tensors, [&](auto some) {
      for (const nn::NamedTensor& tensor : some) nn::initialise(tensor, context.weights_key());
    });
    return;
  }
  std::unique_ptr<nn::WeightFiles> weights;
  comm::on_root(context.ranks, [&] {
    weights = std::make_unique<nn::WeightFiles>(files_.folder);
    weights->renumber_layers(/*of_decoder=*/false, kept_layers_);
    weights->renumber_layers(/*of_decoder=*/true, kept_decoder_layers_);
    blaming(files_.key, [&] {
      nn::require_whole_adapter(*weights, parameters_, context.purpose == Purpose::kTrain);
    });
  });
  // All layers are tried, so that one message names what is wrong with any.
  Mistakes mistakes;
  load(tensors.first(base_tensors_), [&](auto some) {
    for (const nn::NamedTensor& tensor : some) {
      if (nn::is_adapter_tensor(tensor.name) && weights->adapter_tensors().empty()) {
        nn::initialise(tensor, context.weights_key());
      } else {
        mistakes.attempt([&] { base_->read(*weights, tensor); });
      }
    }
  });
  comm::on_root(context.ranks, [&] { mistakes.raise(); });
  load(tensors.subspan(base_tensors_), [&](auto some) { load_head(*weights, some); });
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
