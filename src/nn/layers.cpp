#include "nlptrain/nn/layers.h"

namespace nlptrain::nn {

at::Tensor Scope::matrix(const std::string& name, std::int64_t rows, std::int64_t columns) const {
  return parameters_->declare({.names = {prefix_ + name},
                               .shape = {rows, columns},
                               .deviation = deviation_,
                               .role = role_});
}

at::Tensor Scope::zeros(const std::string& name, std::int64_t size) const {
  return parameters_->declare({.names = {prefix_ + name}, .shape = {size}, .role = role_});
}

Linear Scope::linear(const std::vector<std::string>& names, std::int64_t inputs,
                     std::int64_t outputs) const {
  const std::int64_t rows = outputs * std::ssize(names);
  ParameterSpec weight{.shape = {rows, inputs}, .deviation = deviation_, .role = role_};
  ParameterSpec bias{.shape = {rows}, .role = role_};
  for (const std::string& name : names) {
    weight.names.push_back(prefix_ + name + ".weight");
    bias.names.push_back(prefix_ + name + ".bias");
  }
  return {parameters_->declare(weight), parameters_->declare(bias)};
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

ops::Norm Scope::norm(const std::string& name, std::int64_t width, double epsilon) const {
  return {parameters_->declare(
              {.names = {prefix_ + name + ".weight"}, .shape = {width}, .mean = 1, .role = role_}),
          zeros(name + ".bias", width), epsilon};
}

DropoutSite Scope::dropout(const std::string& name, double rate) const {
  return {role_.frozen ? 0 : static_cast<float>(rate), RandomKey().with(prefix_ + name)};
}

}  // namespace nlptrain::nn
