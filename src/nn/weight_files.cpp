#include "nlptrain/nn/weight_files.h"

#include <ATen/ops/empty.h>
#include <fmt/ranges.h>

#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/core/mistakes.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/weights/model_files.h"

namespace nlptrain::nn {

WeightFiles::WeightFiles(const fs::path& folder) : folder_(folder) {
  for (const fs::path& path : weights::weight_files(folder)) {
    const std::shared_ptr<const weights::TensorFile> file = weights::open_tensor_file(path);
    for (const auto& [name, entry] : file->tensors()) {
      const std::string modern =
          replace_all(replace_all(name, "LayerNorm.gamma", "LayerNorm.weight"), "LayerNorm.beta",
                      "LayerNorm.bias");
      tensors_[modern] = {file, name};
    }
  }
}

const WeightFiles::Location* WeightFiles::find(const std::string& name) const {
  auto found = tensors_.find(name);
  if (found == tensors_.end()) found = tensors_.find(name.substr(name.find('.') + 1));
  return found == tensors_.end() ? nullptr : &found->second;
}

const WeightFiles::Location& WeightFiles::locate(const std::string& name) const {
  if (const Location* location = find(name)) return *location;
  throw InputError("{}: the weights lack the tensor {}", folder_.string(), name);
}

std::vector<std::int64_t> WeightFiles::shape(const std::string& name) const {
  const Location& location = locate(name);
  return location.file->tensors().at(location.stored_name).shape;
}

void WeightFiles::read(const std::string& name, const at::Tensor& destination) const {
  static const std::map<std::string, at::ScalarType> kTypes{
      {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16}};
  const Location& location = locate(name);
  const weights::TensorFile& file = *location.file;
  const weights::TensorEntry& entry = file.tensors().at(location.stored_name);
  if (entry.shape != destination.sizes().vec()) {
    throw InputError("{}: the tensor {} has shape {}, but config.json implies {}", file.name(),
                     name, entry.shape, destination.sizes().vec());
  }
  const auto type = kTypes.find(entry.dtype);
  if (type == kTypes.end())
    throw InputError("{}: the tensor {} is {}, not floating-point", file.name(), name, entry.dtype);

  const bool direct = destination.is_cpu() && destination.scalar_type() == type->second &&
                      destination.is_contiguous();
  const at::Tensor stored = direct ? destination : at::empty(entry.shape, type->second);
  file.read(location.stored_name, stored.data_ptr());
  if (!direct) destination.copy_(stored);
  if (!std::isfinite(destination.sum(at::kFloat).item<double>()))
    throw InputError("{}: the tensor {} holds NaN or infinity", file.name(), name);
}

void WeightFiles::read_all(const Parameters& parameters) const {
  load_each(parameters.tensors(),
            [&](const NamedTensor& tensor) { read(tensor.name, tensor.values); });
}

void load_each(std::span<const NamedTensor> tensors,
               const std::function<void(const NamedTensor&)>& load) {
  Mistakes mistakes;
  for (const NamedTensor& tensor : tensors) mistakes.attempt([&] { load(tensor); });
  mistakes.raise();
}

void save_weights(const Parameters& parameters, const fs::path& folder,
                  weights::Metadata metadata) {
  std::vector<weights::FloatTensor> tensors;
  std::vector<at::Tensor> on_host;
  for (const NamedTensor& tensor : parameters.tensors()) {
    on_host.push_back(ops::on_host(tensor.values));
    tensors.push_back({tensor.name, tensor.values.sizes().vec(), ops::floats_of(on_host.back())});
  }
  metadata["format"] = "pt";
  weights::write_safetensors(folder / "model.safetensors", tensors, metadata);
}

weights::Metadata saved_metadata(const fs::path& folder) {
  return weights::SafetensorsReader(weights::weight_files(folder).front()).metadata();
}

}  // namespace nlptrain::nn
