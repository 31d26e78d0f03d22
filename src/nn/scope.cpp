#include "nlptrain/nn/scope.h"
#include <cmath>

namespace nlptrain::nn {

namespace {

std::vector<Scope::Part> equal_parts(const std::vector<std::string>& names, std::int64_t outputs) {
  std::vector<Scope::Part> parts;
  parts.reserve(names.size());
  for (const std::string& name : names) parts.push_back({name, outputs});
  return parts;
}

}  // namespace

bool Scope::is_adapted_base() const {
  return parameters_->lora() != nullptr && parameters_->lora()->is_declaring_base;
}

at::Tensor Scope::declare(ParameterSpec spec) const {
  spec.role = is_adapted_base() ? parameters_->base_role() : role_;
  spec.layer = layer_;
  return parameters_->declare(std::move(spec));
}

at::Tensor Scope::matrix(const std::string& name, std::int64_t rows, std::int64_t columns) const {
  return declare({.names = {prefix_ + name}, .shape = {rows, columns}, .deviation = deviation_});
}

at::Tensor Scope::zeros(const std::string& name, std::int64_t size) const {
  return declare({.names = {prefix_ + name}, .shape = {size}});
}

// The first matrix has the variance that PEFT gives it, and the second is zero.
Linear Scope::with_adapter(Linear layer, const std::vector<Part>& parts, std::int64_t inputs,
                           bool is_transposed) const {
  if (!layer_) return layer;
  layer.place = {parameters_, *layer_};
  if (!is_adapted_base() || role_.frozen) return layer;
  Lora& lora = *parameters_->lora();
  const std::int64_t rank = lora.config.rank;
  ParameterSpec down{.shape = {0, inputs},
                     .deviation = 1 / std::sqrt(3 * static_cast<float>(inputs)),
                     .role = role_,
                     .layer = layer_};
  std::int64_t first = 0;
  for (const auto& [name, outputs] : parts) {
    const std::string module = prefix_ + name;
    lora.projections[module] = {lora.is_target(module), is_transposed};
    if (lora.is_target(module)) {
      down.names.push_back(module + kLoraDown);
      down.shape[0] += rank;
      layer.adapter.blocks.push_back({first, parameters_->declare({.names = {module + kLoraUp},
                                                                   .shape = {outputs, rank},
                                                                   .role = role_,
                                                                   .layer = layer_})});
    }
    first += outputs;
  }
  if (!layer.is_adapted()) return layer;
  layer.adapter.down = parameters_->declare(std::move(down));
  layer.adapter.scale = lora.scale();
  layer.adapter_dropout = dropout(parts.front().name + ".lora", lora.config.dropout.value_or(0));
  return layer;
}

Linear Scope::joint(const std::vector<Part>& parts, std::int64_t inputs, bool has_bias,
                    float first_scale) const {
  ParameterSpec weight{.shape = {0, inputs}, .deviation = deviation_, .first_scale = first_scale};
  ParameterSpec bias;
  for (const auto& [name, outputs] : parts) {
    weight.names.push_back(prefix_ + name + ".weight");
    bias.names.push_back(prefix_ + name + ".bias");
    weight.block_rows.push_back(outputs);
    weight.shape[0] += outputs;
  }
  bias.shape = {weight.shape[0]};
  bias.block_rows = weight.block_rows;
  return with_adapter({declare(weight), has_bias ? declare(bias) : at::Tensor()}, parts, inputs,
                      /*is_transposed=*/false);
}

Linear Scope::projection(const std::vector<std::string>& names, std::int64_t inputs,
                         std::int64_t outputs, float first_scale) const {
  return joint(equal_parts(names, outputs), inputs, /*has_bias=*/false, first_scale);
}

Linear Scope::linear(const std::vector<std::string>& names, std::int64_t inputs,
                     std::int64_t outputs) const {
  return joint(equal_parts(names, outputs), inputs, /*has_bias=*/true);
}

Linear Scope::transposed_linear(const std::string& name, std::int64_t inputs,
                                std::int64_t outputs) const {
  return with_adapter({parameters_->declare_transpose(matrix(name + ".weight", inputs, outputs)),
                       zeros(name + ".bias", outputs)},
                      {{name, outputs}}, inputs, /*is_transposed=*/true);
}

Linear Scope::part_of(const Linear& layer, std::int64_t first, std::int64_t count) const {
  Linear part{parameters_->declare_rows(layer.weight, first, count),
              parameters_->declare_rows(layer.bias, first, count),
              {.scale = layer.adapter.scale},
              layer.adapter_dropout};
  std::int64_t before = 0;
  for (const auto& [first_output, up] : layer.adapter.blocks) {
    if (first_output < first) {
      ++before;
    } else if (first_output < first + count) {
      part.adapter.blocks.push_back({first_output - first, up});
    }
  }
  if (part.is_adapted()) {
    const std::int64_t rank = parameters_->lora()->config.rank;
    part.adapter.down = parameters_->declare_rows(layer.adapter.down, before * rank,
                                                  std::ssize(part.adapter.blocks) * rank);
  }
  return part;
}

ops::Norm Scope::rms_norm(const std::string& name, std::int64_t width, double epsilon) const {
  return {.gain = declare({.names = {prefix_ + name + ".weight"}, .shape = {width}, .mean = 1}),
          .epsilon = epsilon,
          .centres = false};
}

ops::Norm Scope::norm(const std::string& name, std::int64_t width, double epsilon,
                      bool has_shift) const {
  return {rms_norm(name, width, epsilon).gain,
          has_shift ? zeros(name + ".bias", width) : at::Tensor(), epsilon};
}

DropoutSite Scope::dropout(const std::string& name, double rate) const {
  return {role_.frozen ? 0 : static_cast<float>(rate), RandomKey().with(prefix_ + name)};
}

}  // namespace nlptrain::nn
