#include "model.h"

#include <ATen/ops/cat.h>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::tasks::token_level {
namespace {

ModelFolder open_encoder(const Context& context, const Config& config) {
  ModelFolder files = open_model_source(context, config.model);
  if (!files.is_pretrained()) files.least_length = config.data.max_length.value_or(0);
  return files;
}

}  // namespace

TokenModel::TokenModel(const Context& context, Config& config, HeadOf head_of,
                       std::int64_t usual_length)
    : TokenModel(context, open_encoder(context, config), config, head_of, usual_length) {}

TokenModel::TokenModel(const Context& context, const ModelFolder& files, Config& config,
                       HeadOf head_of, std::int64_t usual_length)
    : Network(context, files, files.family({models::Kind::kEncoder}), config.model),
      spec_((*encoder_.*head_of)()) {
  const std::int64_t longest = encoder_->sizes().longest_sequence;
  DataConfig& data = config.data;
  data.max_length = max_length_ = data.max_length.value_or(std::min(usual_length, longest));
  require_positions(max_length_, longest);
  constexpr std::int64_t kUsualStride = 128;
  data.stride = stride_ = data.stride.value_or(std::min(kUsualStride, max_length_ / 3));
  if (stride_ >= max_length_)
    throw InputError(
        "data.stride: it is what two windows share, so {} must be below data.max_length, {}",
        stride_, max_length_);
  const text::Framing& framing = tokenizer().framing();
  if (std::ssize(framing.before) + std::ssize(framing.between) + std::ssize(framing.after) + 2 >
      max_length_)
    throw InputError("data.max_length: {} tokens leave no room for text beside the special ones",
                     max_length_);

  const std::string kind = spec_.architecture.substr(spec_.architecture.rfind("For"));
  if (files.has_weights && weights::names_class(files.stored, kind)) {
    stored_outputs_ = comm::json_from_root(context.ranks, [&] {
      const std::vector<std::int64_t> shape =
          nn::WeightFiles(files.folder).shape(spec_.output + ".weight");
      return Json(shape.empty() ? 0 : shape.front());
    });
  }
  if (context.purpose != Purpose::kTrain && stored_outputs_ == 0)
    throw InputError(
        "{}: this needs a trained {}, such as a run's model/ folder, and the architectures of "
        "\"{}\" are {}",
        files.key, spec_.architecture, config.model.pretrained,
        to_line(files.stored.value("architectures", Json::array())));
}

void TokenModel::declare_head(std::int64_t outputs) {
  head_ = std::make_unique<models::Head>(parameters(), spec_, encoder_->sizes().width, outputs);
}

void TokenModel::load(const Context& context, bool keeps_output) {
  set_weights(context, [&](const nn::WeightFiles& weights, auto head) {
    std::vector<std::string> drawn;
    bool is_past_output = false;
    for (const nn::NamedTensor& tensor : head) {
      const bool is_output = tensor.name.starts_with(spec_.output + ".");
      is_past_output = is_past_output || is_output;
      const bool must_be_stored = context.purpose != Purpose::kTrain || (is_output && keeps_output);
      if (must_be_stored || (weights.contains(tensor.name) && (keeps_output || !is_past_output))) {
        weights.read(tensor.name, tensor.values);
      } else {
        nn::initialise(tensor, context.weights_key());
        drawn.push_back(tensor.name);
      }
    }
    if (!drawn.empty()) log::info("new weights, to be trained: {}", join(drawn, ", "));
  });
}

at::Tensor TokenModel::logits(const std::vector<nn::Input>& inputs) const {
  std::vector<at::Tensor> parts;
  parts.reserve(inputs.size());
  for (const nn::Input& input : inputs)
    parts.push_back((*head_)((*encoder_)(input), input.sequences));
  return parts.size() == 1 ? parts.front() : at::cat(parts, 0);
}

std::int64_t TokenModel::flops(std::int64_t tokens) const {
  return encoder_->stack().flops({tokens}) + head_->flops(tokens, encoder_->is_trained());
}

void TokenModel::describe(const fs::path& folder, Json config) const {
  config["architectures"] = Json::array({spec_.architecture});
  Network::describe(folder, config);
}

}  // namespace nlptrain::tasks::token_level
