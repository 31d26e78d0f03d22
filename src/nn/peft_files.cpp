#include "nlptrain/nn/peft_files.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nlptrain/core/error.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/weights/adapter_folder.h"
#include "nlptrain/weights/model_files.h"
#include "nlptrain/weights/model_format.h"

namespace nlptrain::nn {
namespace {

std::string module_of(const std::string& tensor) {
  return tensor.substr(0, tensor.rfind('.'));
}
std::string first_part(const std::string& name) {
  return name.substr(0, name.find('.'));
}

// Servers expect short names, which serve unless one would match a module that has no adapter.
std::set<std::string> target_modules(const Parameters& parameters) {
  std::set<std::string> whole;
  std::set<std::string> last_parts;
  for (const auto& [name, projection] : parameters.lora()->projections) {
    if (!projection.is_adapted) continue;
    whole.insert(name);
    last_parts.insert(name.substr(name.rfind('.') + 1));
  }
  const bool is_ambiguous =
      std::ranges::any_of(parameters.tensors(), [&](const NamedTensor& tensor) {
        const std::string module = module_of(tensor.name);
        return !whole.contains(module) && last_parts.contains(module.substr(module.rfind('.') + 1));
      });
  return is_ambiguous ? whole : last_parts;
}

// A head is saved as one module, as PEFT's own default for it is.
std::set<std::string> modules_to_save(const Parameters& parameters) {
  std::set<std::string> base;
  for (const NamedTensor& tensor : parameters.tensors()) {
    if (!tensor.offset) base.insert(first_part(tensor.name));
  }
  std::set<std::string> modules;
  for (const NamedTensor& tensor : parameters.saved_tensors()) {
    if (is_adapter_tensor(tensor.name)) continue;
    modules.insert(base.contains(first_part(tensor.name)) ? module_of(tensor.name)
                                                          : first_part(tensor.name));
  }
  return modules;
}

Json task_type(const Json& model_config) {
  const auto has = [&](const char* part) { return weights::names_class(model_config, part); };
  for (const auto& [type, head] : weights::kAdapterHeads) {
    if (has(head)) return type;
  }
  if (model_config.value("is_encoder_decoder", Json()) == true) return "SEQ_2_SEQ_LM";
  return has("CausalLM") || has("LMHead") ? Json("CAUSAL_LM") : Json();
}

}  // namespace

Lora read_adapter(const fs::path& folder, const WeightFiles& files) {
  constexpr std::int64_t kLargestRank = 1 << 16;
  const fs::path file = fs::canonical(folder / weights::kAdapterConfigFile);
  const Json config = read_json_object(file);
  const auto value = [&](const char* key) { return config.value(key, Json()); };
  const auto require = [&](const char* key, bool holds, const char* expected) {
    if (!holds)
      throw InputError("{}: {} must be {}, got {}", file.string(), key, expected,
                       to_line(value(key)));
  };
  require("peft_type", value("peft_type") == "LORA", "LORA");
  for (const char* key :
       {"use_dora", "use_qalora", "lora_bias", "rank_pattern", "alpha_pattern", "layer_replication",
        "trainable_token_indices", "target_parameters", "alora_invocation_tokens", "arrow_config"})
    require(key, value(key).empty() || value(key) == false, "unset");
  require("bias", value("bias").is_null() || value("bias") == "none", "none");
  // The other methods change the base as well.
  const Json start = value("init_lora_weights");
  require("init_lora_weights",
          !start.is_string() || start == "gaussian" || start == "eva" || start == "orthogonal",
          "one that leaves the base as it is");
  require("r", value("r").is_number_integer() && value("r") > 0 && value("r") <= kLargestRank,
          "a positive whole number");
  require("lora_alpha", value("lora_alpha").is_number(), "a number");
  const Json dropout = config.value("lora_dropout", Json(0));
  require("lora_dropout", dropout.is_number() && dropout >= 0 && dropout < 1,
          "at least 0 and below 1");

  Lora lora{.config = {.rank = value("r"),
                       .alpha = value("lora_alpha").get<double>(),
                       .dropout = dropout.get<double>(),
                       .is_rank_stabilised = value("use_rslora") == true}};
  if (const Json base = value("base_model_name_or_path"); base.is_string()) lora.base_model = base;
  if (!lora.base_model.empty())
    lora.base_model = weights::pinned_name(lora.base_model, value("revision"));
  // The tensors say exactly what `target_modules` and its filters came to.
  for (const std::string& name : files.adapter_tensors()) {
    if (name.ends_with(kLoraDown)) lora.config.targets.push_back(module_of(module_of(name)));
  }
  if (lora.config.targets.empty())
    throw InputError("{}: its adapter has no LoRA weights", file.string());
  return lora;
}

void require_whole_adapter(const WeightFiles& files, const Parameters& parameters,
                           bool is_training) {
  std::map<std::string, bool> is_trained;
  for (const NamedTensor& tensor : parameters.tensors())
    is_trained[tensor.name] = is_trained[tensor.name.substr(tensor.name.find('.') + 1)] =
        tensor.offset.has_value();
  for (const std::string& name : files.adapter_tensors()) {
    if (!is_trained.contains(name))
      throw InputError("the adapter has the tensor {}, which this task's model lacks", name);
    if (is_training && !is_trained[name])
      throw InputError("the adapter replaces {}, so it cannot be trained further; merge it first",
                       name);
  }
}

void save_adapter(const Parameters& parameters, const WeightSource& source,
                  const Json& model_config, const fs::path& folder, weights::Metadata metadata) {
  const Lora& lora = *parameters.lora();
  const double alpha = lora.config.alpha_or_default();
  const std::set<std::string> heads = modules_to_save(parameters);
  const auto [base, revision] = weights::name_and_revision(lora.base_model);
  write_file(folder / weights::kAdapterConfigFile,
             to_document({{"peft_type", "LORA"},
                          {"task_type", task_type(model_config)},
                          {"base_model_name_or_path", base},
                          {"revision", revision == "main" ? Json() : Json(revision)},
                          {"r", lora.config.rank},
                          {"lora_alpha",
                           alpha == std::floor(alpha) ? Json(std::llround(alpha)) : Json(alpha)},
                          {"lora_dropout", lora.config.dropout.value_or(0)},
                          {"use_rslora", lora.config.is_rank_stabilised},
                          {"target_modules", target_modules(parameters)},
                          {"modules_to_save", heads.empty() ? Json() : Json(heads)},
                          {"fan_in_fan_out", lora.projections.begin()->second.is_transposed},
                          {"bias", "none"},
                          {"inference_mode", true}}));

  std::vector<weights::FloatTensor> tensors;
  at::Tensor current;
  for (const NamedTensor& tensor : parameters.saved_tensors()) {
    tensors.push_back({.name = std::string(weights::kAdapterPrefix) + tensor.name,
                       .shape = tensor.values.sizes().vec(),
                       .load = [&, tensor] { return ops::floats_of(current = source(tensor)); }});
  }
  metadata["format"] = "pt";
  weights::write_safetensors(folder / weights::kAdapterWeightsFile, tensors, metadata);
}

}  // namespace nlptrain::nn
