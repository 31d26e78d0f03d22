#include "adapters.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/nn/peft_files.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/weights/adapter_folder.h"

namespace nlptrain::tasks {
namespace {

// A CPU multiplies in float32, and would convert a 16-bit weight at every use.
at::ScalarType base_type_of(const Context& context, const ModelFolder& files) {
  if (ops::current_device().is_cpu() && !context.plans_for_gpus) return at::kFloat;
  if (!files.has_weights) {
    const Json stated = files.stored.value("dtype", files.stored.value("torch_dtype", Json()));
    return stated == "bfloat16" ? at::kBFloat16 : at::kFloat;
  }
  return comm::json_from_root(context.ranks,
                              [&] { return Json(nn::WeightFiles(files.folder).matrix_type()); });
}

nn::Lora stored_adapter(const ModelFolder& files, const nn::LoraConfig& asked) {
  nn::Lora lora = nn::read_adapter(files.folder, nn::WeightFiles(files.folder));
  const nn::LoraConfig& own = lora.config;
  if ((asked.rank > 0 && asked.rank != own.rank) || (asked.alpha && asked.alpha != own.alpha) ||
      !asked.targets.empty()) {
    throw InputError(
        "{}: it is an adapter of rank {} and alpha {}, with targets of its own; leave out "
        "lora.rank, lora.alpha and lora.targets to train it further",
        files.key, own.rank, own.alpha_or_default());
  }
  if (asked.dropout) lora.config.dropout = asked.dropout;
  return lora;
}

}  // namespace

std::optional<nn::Lora> settle_adapters(const Context& context, const ModelFolder& files,
                                        const nn::LoraConfig& asked) {
  std::optional<nn::Lora> lora;
  comm::on_all(context.ranks, [&] {
    if (files.has_weights && fs::exists(files.folder / weights::kAdapterConfigFile))
      lora = stored_adapter(files, asked);
  });
  if (!lora && context.purpose == Purpose::kTrain) {
    if (asked.rank == 0 && (asked.alpha || asked.dropout || !asked.targets.empty()))
      throw InputError("lora.rank: missing, though other lora keys are given");
    if (asked.rank == 0) return std::nullopt;
    if (!files.is_pretrained() && context.synthetic == nullptr)
      throw InputError("lora.rank: adapters need a trained model in model.pretrained");
    std::error_code ignored;
    lora = {asked, fs::exists(files.name, ignored)
                       ? fs::absolute(files.name).lexically_normal().string()
                       : remote::without_secrets(files.name)};
  }
  if (lora) lora->base_type = base_type_of(context, files);
  return lora;
}

}  // namespace nlptrain::tasks
