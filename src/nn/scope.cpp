#include "nlptrain/nn/scope.h"

namespace nlptrain::nn {

at::Tensor Scope::declare(ParameterSpec spec) const {
  spec.role = role_;
  spec.unit = unit_;
  return parameters_->declare(std::move(spec));
}

at::Tensor Scope::matrix(const std::string& name, std::int64_t rows, std::int64_t columns) const {
  return declare({.names = {prefix_ + name}, .shape = {rows, columns}, .deviation = deviation_});
}

at::Tensor Scope::zeros(const std::string& name, std::int64_t size) const {
  return declare({.names = {prefix_ + name}, .shape = {size}});
}

std::vector<std::string> Scope::full_names(std::vector<std::string> names,
                                           const std::string& suffix) const {
  for (std::string& name : names) name.insert(0, prefix_).append(suffix);
  return names;
}

Linear Scope::projection(const std::vector<std::string>& names, std::int64_t inputs,
                         std::int64_t outputs, float first_scale) const {
  return {declare({.names = full_names(names, ".weight"),
                   .shape = {outputs * std::ssize(names), inputs},
                   .deviation = deviation_,
                   .first_scale = first_scale})};
}

Linear Scope::linear(const std::vector<std::string>& names, std::int64_t inputs,
                     std::int64_t outputs) const {
  return {projection(names, inputs, outputs).weight,
          declare({.names = full_names(names, ".bias"), .shape = {outputs * std::ssize(names)}})};
}

Linear Scope::transposed_linear(const std::string& name, std::int64_t inputs,
                                std::int64_t outputs) const {
  return {parameters_->declare_transpose(matrix(name + ".weight", inputs, outputs)),
          zeros(name + ".bias", outputs)};
}

Linear Scope::part_of(const Linear& layer, std::int64_t first, std::int64_t count) const {
  return {parameters_->declare_rows(layer.weight, first, count),
          parameters_->declare_rows(layer.bias, first, count)};
}

ops::Norm Scope::rms_norm(const std::string& name, std::int64_t width, double epsilon) const {
  return {.gain = declare({.names = {prefix_ + name + ".weight"}, .shape = {width}, .mean = 1}),
          .epsilon = epsilon,
          .centres = false};
}

ops::Norm Scope::norm(const std::string& name, std::int64_t width, double epsilon) const {
  return {rms_norm(name, width, epsilon).gain, zeros(name + ".bias", width), epsilon};
}

DropoutSite Scope::dropout(const std::string& name, double rate) const {
  return {role_.frozen ? 0 : static_cast<float>(rate), RandomKey().with(prefix_ + name)};
}

}  // namespace nlptrain::nn
